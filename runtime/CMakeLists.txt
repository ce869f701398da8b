kerjit_add_sources(kerjit backend profiling device memory launch commands fusion queue transfer)

find_path(KERJIT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
target_include_directories(kerjit SYSTEM PRIVATE ${KERJIT_DLPACK_INCLUDE_DIR})

if(KERJIT_CUDA)
  kerjit_add_sources(kerjit cuda)
endif()

if(KERJIT_CPU)
  kerjit_add_sources(kerjit cpu cpu/checks)

  # Linked statically and hidden, so that programs neither need it nor meet it beside a Boost of their own.
  set(Boost_USE_STATIC_LIBS ON)
  find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
  target_link_libraries(kerjit PRIVATE $<BUILD_INTERFACE:Boost::context>)
  target_link_options(kerjit PRIVATE LINKER:--exclude-libs,libboost_context.a)
  set_source_files_properties(cpu/coroutine.cpp TARGET_DIRECTORY kerjit PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=all SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endif()
