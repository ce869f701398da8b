separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
find_package(Python3 REQUIRED)
if(KERJIT_CPU)
  add_test(NAME manual COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${CMAKE_CXX_COMPILER} ${flags}
           -idirafter ${Boost_INCLUDE_DIRS} $<TARGET_FILE:kerjit> -Wl,-rpath,$<TARGET_FILE_DIR:kerjit>)
  set_tests_properties(manual PROPERTIES ENVIRONMENT "KERJIT_DEVICE=cpu;KERJIT_CACHE=off")
endif()
add_test(NAME manual.chart COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tools/chart.py --check)
