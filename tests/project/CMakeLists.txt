# Tests of the project's shape and of its installation.
find_package(Python3 REQUIRED)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME project.layers COMMAND Python3::Interpreter ${here}/layers.py ${PROJECT_SOURCE_DIR})
add_test(NAME project.layers_finds_violations COMMAND ${here}/layers_test.sh)
add_test(NAME project.headers_compile_alone
         COMMAND ${here}/headers.sh ${PROJECT_SOURCE_DIR}/include ${CMAKE_CXX_COMPILER} -idirafter ${Boost_INCLUDE_DIRS})
if(KERJIT_CPU)
  add_test(NAME project.install COMMAND ${here}/consume.sh install ${PROJECT_BINARY_DIR})
  set_tests_properties(project.install PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS};KERJIT_DEVICE=cpu")
endif()

# A sanitizer's runtime belongs to one compiler.
if(KERJIT_CPU AND KERJIT_OTHER_COMPILER AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME project.host_compilers_agree
           COMMAND ${here}/host_compilers.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${KERJIT_OTHER_COMPILER})
  set_tests_properties(project.host_compilers_agree PROPERTIES FIXTURES_REQUIRED behaviour_caches)
endif()
