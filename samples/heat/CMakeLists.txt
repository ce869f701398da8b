set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  message(STATUS "The heat sample is left out: it needs MPI")
  return()
endif()

kerjit_sample_program(heat heat.cpp)
target_link_libraries(heat PRIVATE MPI::MPI_CXX)

# Open MPI: on this machine alone, as any user, on however few cores. It leaks, and sanitizers cannot see its locks.
set(mpi_settings
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1
  OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
  LSAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=detect_deadlocks=0:ignore_noninstrumented_modules=1)
set(cache ${PROJECT_BINARY_DIR}/sample-caches/heat)

function(add_heat_test name ranks)
  add_test(NAME sample.heat.${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:heat>)
  set_property(TEST sample.heat.${name} PROPERTY ENVIRONMENT ${mpi_settings} KERJIT_DEVICE=cpu ${ARGN})
  set_tests_properties(sample.heat.${name} PROPERTIES PROCESSORS ${ranks})
endfunction()

if(KERJIT_CPU)
  # Four ranks race to fill one cache, and then a run with another split finds all that it needs there.
  add_test(NAME sample.heat.empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache})
  add_heat_test(cpu 4 KERJIT_CACHE=on KERJIT_CACHE_DIR=${cache})
  add_heat_test(warm 5 KERJIT_CACHE=on KERJIT_CACHE_DIR=${cache})
  add_heat_test(checked 2 KERJIT_CHECK=1 KERJIT_CACHE=off)
  set_tests_properties(sample.heat.empty_cache PROPERTIES FIXTURES_SETUP heat_cold)
  set_tests_properties(sample.heat.cpu PROPERTIES FIXTURES_REQUIRED heat_cold FIXTURES_SETUP heat_warm)
  set_tests_properties(sample.heat.warm PROPERTIES FIXTURES_REQUIRED heat_warm
    FAIL_REGULAR_EXPRESSION "[1-9][0-9]* compiled")
endif()

if(KERJIT_CUDA)
  kerjit_add_cuda_test(sample.heat.cuda heat)
  set_property(TEST sample.heat.cuda APPEND PROPERTY ENVIRONMENT ${mpi_settings})
endif()
