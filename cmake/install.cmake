# Installation, the CMake package, the pkg-config file and the .deb. An installed tree can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kerjit)
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(soversion ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(kerjit PROPERTIES SOVERSION ${soversion})
set_target_properties(kerjit-cache PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS kerjit EXPORT kerjit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS kerjit-cache)
if(KERJIT_CPU)
  install(TARGETS kerjit_llvm DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/kerjit TYPE INCLUDE)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

configure_file(cmake/kerjitConfig.cmake kerjitConfig.cmake COPYONLY)
# A project that asks for an earlier release builds with this one.
write_basic_package_version_file(kerjitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
export(EXPORT kerjit NAMESPACE kerjit:: FILE kerjitTargets.cmake)
install(EXPORT kerjit NAMESPACE kerjit:: FILE kerjitTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/kerjitConfig.cmake ${PROJECT_BINARY_DIR}/kerjitConfigVersion.cmake
        DESTINATION ${package_dir})

function(kerjit_pkgconfig output libdir includedir)
  configure_file(cmake/kerjit.pc.in ${output} @ONLY)
endfunction()
kerjit_pkgconfig(install/kerjit.pc "\${pcfiledir}/.." "\${pcfiledir}/${pkgconfig_to_include}")
kerjit_pkgconfig(kerjit-uninstalled.pc ${PROJECT_BINARY_DIR}/lib ${PROJECT_SOURCE_DIR}/include)
install(FILES ${PROJECT_BINARY_DIR}/install/kerjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The kerjit authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-dev)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS cuda-nvrtc-13-0)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # CPack's own shlibs file would come with a warning about the CPU back end's module, which has no soname.
  file(CONFIGURE OUTPUT deb/shlibs CONTENT "libkerjit ${soversion} kerjit (>= ${PROJECT_VERSION})\n")
  file(CONFIGURE OUTPUT deb/triggers CONTENT "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/deb/shlibs ${PROJECT_BINARY_DIR}/deb/triggers)
  include(CPack)
endif()
