# Peers that need a library which may be absent. NAME.c becomes opmark-NAME.so, beside the command.
function(opmark_module name)
  set(target opmark-${name})
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} PRIVATE . .. ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE -Wno-missing-field-initializers)
  target_link_libraries(${target} PRIVATE m)
  set_target_properties(${target} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(opmark ${target})
  if(SKBUILD)
    install(TARGETS ${target} DESTINATION ${SKBUILD_SCRIPTS_DIR})
  else()
    install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_BINDIR})
  endif()
endfunction()

# The opmark backend without a library of its own, for -b opmark@libopmark.so.
opmark_module(library ../opmark.c ../opmark_aten/aten.c)
target_compile_definitions(opmark-library PRIVATE AS_MODULE)

# FFTW and MKL's transforms both use OpenMP.
find_package(OpenMP COMPONENTS C)
if(NOT OpenMP_C_FOUND)
  message(STATUS "The compiler has no OpenMP, so there are no mkl and fftw backends.")
  return()
endif()
# OpenMP is linked by flag, not by path: conda's MKL brings another libgomp, and either will do.
add_compile_options(${OpenMP_C_FLAGS} $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
add_link_options(${OpenMP_C_FLAGS})
set(spectral spectral/steps.c spectral/passes.c spectral/system.c)

# FFTW is under the GPL, so a wheel, which may be passed on, never has it.
find_package(PkgConfig)
if(NOT SKBUILD)
  pkg_check_modules(fftw IMPORTED_TARGET fftw3 fftw3f)
endif()
if(fftw_FOUND)
  opmark_module(fftw fftw.c ${spectral})
  target_link_libraries(opmark-fftw PRIVATE fftw3_omp fftw3f_omp PkgConfig::fftw)
endif()

set(OPMARK_MKL_ROOT "" CACHE PATH "Where Intel MKL is installed, for the mkl backend")

# The header and the library must come from one installation.
function(opmark_find_mkl)
  foreach(root ${OPMARK_MKL_ROOT} $ENV{MKLROOT} $ENV{CONDA_PREFIX} ${PROJECT_BINARY_DIR}/peers/torch)
    find_library(library NAMES mkl_rt libmkl_rt.so.2 PATHS ${root} PATH_SUFFIXES lib lib/intel64
                 NO_DEFAULT_PATH NO_CACHE)
    if(library AND EXISTS ${root}/include/mkl_vsl.h)
      set(mkl_root ${root} PARENT_SCOPE)
      set(mkl_library ${library} PARENT_SCOPE)
      return()
    endif()
    unset(library)
  endforeach()
endfunction()

if(avx2 IN_LIST OPMARK_ISAS)
  opmark_find_mkl()
endif()
if(mkl_root)
  message(STATUS "The mkl backend uses ${mkl_library}")
  opmark_per_isa(mkl_passes mkl_pass_objects mkl/passes.c)
  # Its generators get the same pool of threads as libopmark's.
  opmark_module(mkl mkl.c mkl/fill.c mkl/distributions.c mkl/search.c mkl/dfti.c ${spectral}
                ${mkl_pass_objects} ${PROJECT_SOURCE_DIR}/lib/core/pool.c)
  target_include_directories(opmark-mkl PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_compile_definitions(opmark-mkl PRIVATE ${OPMARK_BUILT_ISAS})
  target_include_directories(opmark-mkl SYSTEM PRIVATE ${mkl_root}/include)
  target_link_libraries(opmark-mkl PRIVATE ${mkl_library})
  get_filename_component(mkl_folder ${mkl_library} DIRECTORY)
  set_target_properties(opmark-mkl PROPERTIES INSTALL_RPATH ${mkl_folder})
else()
  message(STATUS "MKL was not found, so there is no mkl backend. OPMARK_MKL_ROOT can name it.")
endif()
