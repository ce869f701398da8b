# <kerjit/torch.hpp> and its sample. PyTorch is too large to install for every run of the tests.
set(KERJIT_TORCH_PYTHON "" CACHE FILEPATH "A Python with PyTorch, pytest and setuptools, to test <kerjit/torch.hpp> with")
if(NOT KERJIT_TORCH_PYTHON)
  return()
endif()

# PyTorch's own CMake package would ask for nvcc.
execute_process(COMMAND ${KERJIT_TORCH_PYTHON} -c "import torch; print(torch.__path__[0], end='')"
                OUTPUT_VARIABLE torch COMMAND_ERROR_IS_FATAL ANY)
kerjit_test_program(torch_tests .)
target_include_directories(torch_tests SYSTEM PRIVATE ${torch}/include)
target_link_directories(torch_tests PRIVATE ${torch}/lib)
# PyTorch 2.11 exports a std::filesystem::remove_all that crashes, so the C++ library must come before it.
target_link_libraries(torch_tests PRIVATE stdc++)
# The first library registers the CUDA device, if PyTorch has it, though nothing names one of its symbols.
target_link_libraries(torch_tests PRIVATE -Wl,--no-as-needed,--allow-shlib-undefined torch torch_cpu c10)

if(KERJIT_CUDA)
  kerjit_add_cuda_test(torch.cuda torch_tests)
endif()
if(KERJIT_CPU)
  add_test(NAME torch.cpu COMMAND torch_tests)
  set_tests_properties(torch.cpu PROPERTIES ENVIRONMENT KERJIT_DEVICE=cpu)

  set(sample ${PROJECT_SOURCE_DIR}/samples/pytorch)
  set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
  add_test(NAME torch.sample_installs COMMAND ${KERJIT_TORCH_PYTHON} -m pip install --no-build-isolation --no-deps
           --upgrade --target ${site} ${sample})
  set_tests_properties(torch.sample_installs PROPERTIES FIXTURES_SETUP torch_sample
    ENVIRONMENT PKG_CONFIG_PATH=${PROJECT_BINARY_DIR})
  add_test(NAME torch.sample COMMAND ${KERJIT_TORCH_PYTHON} -m pytest ${sample})
  set_tests_properties(torch.sample PROPERTIES FIXTURES_REQUIRED torch_sample
    ENVIRONMENT "PYTHONPATH=${site};KERJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/sample-caches/pytorch")
endif()
