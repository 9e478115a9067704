# All CUDA code goes into modules that are loaded at run time, so nothing else needs the toolkit.
option(OPMARK_CUDA "Build the CUDA modules if nvcc is found" ON)
set(OPMARK_CUDA_ARCHITECTURES "80;90" CACHE STRING "GPUs to build for; the first also gives PTX")
find_program(OPMARK_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)

set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE cuda_kernel_sources CONFIGURE_DEPENDS ${root}/lib/*.cu)
add_custom_target(cuda_modules)

# Gives a target what every CUDA module needs, with nvcc or with the tests' emulator.
function(opmark_cuda_module target file_name folder)
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE ${root}/include ${root}/lib ${root}/tool
                                               ${root}/backends ${root}/backends/modules)
  target_compile_definitions(${target} PRIVATE OPMARK_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE dep::jansson ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE -Wl,--as-needed)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file_name}
                        LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

if(NOT OPMARK_CUDA OR NOT OPMARK_NVCC)
  message(STATUS "This build has no CUDA.")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${OPMARK_NVCC})
set(CMAKE_CUDA_ARCHITECTURES ${OPMARK_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
if(CUDAToolkit_VERSION VERSION_LESS 12.5)
  message(WARNING "CUDA ${CUDAToolkit_VERSION} is older than 12.5, so this build has no CUDA.")
  return()
endif()

function(opmark_nvcc_module target file_name destination)
  opmark_cuda_module(${target} ${file_name} ${PROJECT_BINARY_DIR} ${ARGN})
  set(flags -lineinfo -Xfatbin=-compress-all -Xcompiler=-Wall
            $<$<BOOL:${OPMARK_WERROR}>:--Werror=all-warnings>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
  # A wheel also looks in NVIDIA's wheels: from opmark/, and from opmark/bin/.
  set(run_path "")
  if(SKBUILD)
    set(run_path cu${CUDAToolkit_VERSION_MAJOR} cublas cufft curand)
    set(site_packages $ORIGIN/../..)
    if(target STREQUAL opmark_cuda)
      set(site_packages $ORIGIN/..)
    endif()
    list(TRANSFORM run_path REPLACE ".+" "${site_packages}/nvidia/\\0/lib")
  endif()
  list(APPEND run_path ${CUDAToolkit_LIBRARY_DIR})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${run_path}"
                        BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  add_dependencies(cuda_modules ${target})
  if(SKBUILD)
    set(destination ${SKBUILD_SCRIPTS_DIR})
  endif()
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()

opmark_nvcc_module(opmark_cuda libopmark_cuda ${CMAKE_INSTALL_LIBDIR} ${cuda_kernel_sources}
                   ${root}/lib/core/dtype.c)
# These kernels are the same on every GPU, so one pass of the compiler's front end serves all.
list(GET OPMARK_CUDA_ARCHITECTURES 0 oldest)
list(JOIN OPMARK_CUDA_ARCHITECTURES ",sm_" codes)
set(flags --fmad=false -arch=compute_${oldest} -code=compute_${oldest},sm_${codes})
target_compile_options(opmark_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
set_target_properties(opmark_cuda PROPERTIES CUDA_ARCHITECTURES OFF)
if(SKBUILD)
  install(TARGETS opmark_cuda DESTINATION opmark)
endif()

opmark_nvcc_module(opmark-gpu opmark-gpu ${CMAKE_INSTALL_BINDIR} ${root}/tool/gpu/gpu.cu)
foreach(peer cub cufft curand)
  opmark_nvcc_module(opmark-${peer} opmark-${peer} ${CMAKE_INSTALL_BINDIR}
                     ${root}/backends/modules/cuda/${peer}.cu)
endforeach()
target_link_libraries(opmark-cufft PRIVATE CUDA::cufft)
target_link_libraries(opmark-curand PRIVATE CUDA::curand)
