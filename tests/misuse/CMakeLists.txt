find_package(Python3 REQUIRED)
add_test(NAME misuse COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py
         ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR}/include -I${Boost_INCLUDE_DIRS})
set_tests_properties(misuse PROPERTIES PROCESSORS 2)
