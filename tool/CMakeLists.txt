opmark_dependency(jansson jansson.h libjansson-dev)
opmark_dependency(yaml yaml.h libyaml-dev)
opmark_dependency(yajl yajl/yajl_parse.h libyajl-dev)
opmark_dependency(z zlib.h zlib1g-dev)
opmark_dependency(hwloc hwloc.h libhwloc-dev)

set(root ${PROJECT_SOURCE_DIR})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main.c$|/ops/built_in.c$|/kernels/[^/]*$")

# Operators, backends and suites are found by their files: adding one needs no other change.
file(GLOB ops CONFIGURE_DEPENDS ops/*.c)
list(FILTER ops EXCLUDE REGEX "/built_in.c$")
file(GLOB natives CONFIGURE_DEPENDS ${root}/backends/*.c)
file(GLOB modules CONFIGURE_DEPENDS ${root}/backends/modules/*.c)
file(GLOB cuda_modules CONFIGURE_DEPENDS ${root}/backends/modules/cuda/*.cu)
file(GLOB adapters CONFIGURE_DEPENDS ${root}/python/opmark/worker/adapters/[a-z]*)
file(GLOB suites CONFIGURE_DEPENDS ${root}/suites/*.yaml)
opmark_list_macro(op_list FOR_EACH_OP_FILE ${ops})
opmark_list_macro(native_list FOR_EACH_NATIVE_BACKEND ${natives})
opmark_list_macro(module_list FOR_EACH_MODULE_BACKEND ${modules})
opmark_list_macro(cuda_list FOR_EACH_CUDA_BACKEND ${cuda_modules})
list(TRANSFORM adapters REPLACE ".*/" "")
list(TRANSFORM adapters REPLACE "_" "-")
opmark_list_macro(adapter_list FOR_EACH_ADAPTER ${adapters})
file(CONFIGURE OUTPUT ${generated}/op_files.h CONTENT "${op_list}")
file(CONFIGURE OUTPUT ${generated}/backend_files.h
     CONTENT "${native_list}${module_list}${cuda_list}${adapter_list}")

# Python imports the worker from a zip, under a name that cannot hide an installed opmark.
set(worker_dir ${root}/python/opmark/worker)
file(GLOB_RECURSE worker_files CONFIGURE_DEPENDS RELATIVE ${worker_dir} ${worker_dir}/*.py)
list(TRANSFORM worker_files PREPEND ${worker_dir}/ OUTPUT_VARIABLE worker_sources)
list(TRANSFORM worker_files PREPEND opmark_worker/)
file(CREATE_LINK ${worker_dir} ${generated}/opmark_worker SYMBOLIC)
add_custom_command(OUTPUT ${generated}/worker.zip DEPENDS ${worker_sources}
                   COMMAND ${CMAKE_COMMAND} -E tar cf worker.zip --format=zip ${worker_files}
                   WORKING_DIRECTORY ${generated} VERBATIM)
opmark_embed(${generated} embedded_worker ${generated}/worker.zip)
opmark_embed(${generated} embedded_suites ${suites})

opmark_per_isa(plain_moves plain_move_objects worker/kernels/plain_moves.c)

add_library(opmark_tool STATIC ${sources} ${natives} ${root}/backends/opmark_aten/aten.c
            ${plain_move_objects}
            ${generated}/embedded_worker.c ${generated}/embedded_suites.c)
target_include_directories(opmark_tool PUBLIC . ${root}/backends PRIVATE ${generated} ${root}/lib)
# Tables name their leading fields by position and leave the rest zero.
target_compile_options(opmark_tool PUBLIC -Wno-missing-field-initializers)
target_link_libraries(opmark_tool PUBLIC opmark_static dep::jansson dep::yaml dep::hwloc
                                         dep::yajl dep::z m ${CMAKE_DL_LIBS})
# Nothing refers to this object, so the linker would leave it out of a static library.
function(opmark_operator_registry target folder)
  add_library(${target} OBJECT ops/built_in.c ${ARGN})
  target_include_directories(${target} PRIVATE . ${root}/include ${folder})
  target_compile_options(${target} PRIVATE -Wno-missing-field-initializers)
  target_link_libraries(${target} PRIVATE dep::jansson)
endfunction()
opmark_operator_registry(built_in_operators ${generated})
target_sources(opmark_tool INTERFACE $<TARGET_OBJECTS:built_in_operators>)
add_dependencies(opmark_tool built_in_operators)
include(${root}/cmake/Page.cmake)

add_executable(opmark cli/main.c)
target_link_libraries(opmark PRIVATE opmark_tool)
# For the tests: the command with the docs' example operator, in a registry of its own.
if(OPMARK_TESTS)
  opmark_list_macro(example_list FOR_EACH_OP_FILE ${root}/examples/leaky_relu.c)
  file(CONFIGURE OUTPUT ${generated}/example/op_files.h CONTENT "${example_list}")
  opmark_operator_registry(example_operator ${generated}/example ${root}/examples/leaky_relu.c)
  add_executable(opmark_with_example cli/main.c)
  target_link_libraries(opmark_with_example PRIVATE example_operator opmark_tool)
  add_dependencies(opmark opmark_with_example)
endif()
# The run path leads to libopmark_cuda.so.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(opmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      BUILD_RPATH $ORIGIN INSTALL_RPATH "$ORIGIN;$ORIGIN/${bin_to_lib}")
if(SKBUILD)
  install(TARGETS opmark DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS opmark)
endif()

if(SKBUILD)
  set(share ${SKBUILD_DATA_DIR}/share)
else()
  set(share ${CMAKE_INSTALL_DATAROOTDIR})
endif()
install(FILES cli/completion.bash DESTINATION ${share}/bash-completion/completions RENAME opmark)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET opmark POST_BUILD VERBATIM
    COMMAND ${root}/scripts/man-page.sh $<TARGET_FILE:opmark> ${PROJECT_BINARY_DIR}/opmark.1)
  install(FILES ${PROJECT_BINARY_DIR}/opmark.1 DESTINATION ${share}/man/man1)
endif()
