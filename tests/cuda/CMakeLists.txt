# test_gpu runs on whichever libopmark_cuda.so it finds: the real one, or the emulator's.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(test_gpu ${sources})
target_include_directories(test_gpu PRIVATE ../lib)
target_link_libraries(test_gpu PRIVATE lib_test_support)
set_target_properties(test_gpu PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR})
add_dependencies(test_programs test_gpu)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

# The folder `emulated` gets the CUDA sources as C++, and a copy of the command that finds them.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "")
add_compile_options(-Og -fno-strict-aliasing -Wno-unknown-pragmas -Wno-missing-field-initializers)
set(folder ${PROJECT_BINARY_DIR}/emulated)

add_library(emulator SHARED emulator/runtime.cpp emulator/threads.cpp)
target_include_directories(emulator PUBLIC emulator)
add_library(emulated_cufft SHARED emulator/cufft.cpp)
target_link_libraries(emulated_cufft PUBLIC emulator)
set_target_properties(emulated_cufft PROPERTIES OUTPUT_NAME cufft SUFFIX .so.0)
add_library(emulated_cublas SHARED emulator/cublas.cpp)
target_link_libraries(emulated_cublas PUBLIC emulator)
set_target_properties(emulated_cublas PROPERTIES OUTPUT_NAME cublas SUFFIX .so.13)
set_target_properties(emulator emulated_cufft emulated_cublas
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})

function(opmark_emulated_module file_name)
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  opmark_cuda_module(emulated_${file_name} ${file_name} ${folder} ${ARGN})
  target_link_libraries(emulated_${file_name} PRIVATE emulated_cufft)
  add_dependencies(emulated emulated_${file_name})
endfunction()

add_custom_command(OUTPUT ${folder}/opmark DEPENDS opmark
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:opmark> ${folder}/opmark)
add_custom_target(emulated DEPENDS ${folder}/opmark)
add_dependencies(emulated emulated_cublas)
add_dependencies(test_programs emulated)
opmark_emulated_module(libopmark_cuda ${cuda_kernel_sources})
target_sources(emulated_libopmark_cuda PRIVATE ${root}/lib/core/dtype.c)
opmark_emulated_module(opmark-gpu ${root}/tool/gpu/gpu.cu)
opmark_emulated_module(opmark-cufft ${root}/backends/modules/cuda/cufft.cu)
