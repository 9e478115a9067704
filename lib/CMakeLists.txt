find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS */kernels/*.c)

add_library(opmark_common OBJECT ${sources})
target_include_directories(opmark_common PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(opmark_common PRIVATE OPMARK_VERSION="${PROJECT_VERSION}")
# ThreadSanitizer does not model the pool's one fence, which orders no data.
if(OPMARK_SANITIZE MATCHES thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(core/pool.c PROPERTIES COMPILE_OPTIONS -Wno-tsan)
endif()
if(kernel_sources)
  opmark_per_isa(opmark_kernels kernel_objects ${kernel_sources})
endif()

function(opmark_library target kind file_name)
  add_library(${target} ${kind} $<TARGET_OBJECTS:opmark_common> ${kernel_objects})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
  # The pool's threads run its code, so dlclose must leave it in place.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  # Where it looks for libopmark_cuda.so.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_RPATH ${PROJECT_BINARY_DIR})
endfunction()

opmark_library(opmark_static STATIC opmark)
opmark_library(opmark_shared SHARED opmark)
set_target_properties(opmark_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The package's own copy, shared by its extension modules. Its name cannot clash with the system's.
if(OPMARK_PYTHON)
  opmark_library(opmark_bundled SHARED opmark_bundled)
  set_target_properties(opmark_bundled PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/opmark)
endif()
