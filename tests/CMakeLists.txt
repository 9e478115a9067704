opmark_dependency(cmocka cmocka.h libcmocka-dev)
add_custom_target(test_programs)

# Each test_*.c in a folder is one program.
function(opmark_tests folder)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  add_custom_target(${folder}_tests)
  add_dependencies(test_programs ${folder}_tests)
  foreach(program IN LISTS programs)
    get_filename_component(name ${program} NAME_WE)
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE ${ARGN} dep::cmocka m)
    add_dependencies(${folder}_tests ${name})
  endforeach()
endfunction()

# The other sources in a folder are its support code.
function(opmark_test_support folder library)
  file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
  add_library(${folder}_test_support STATIC ${support})
  target_include_directories(${folder}_test_support PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${folder}_test_support PUBLIC ${library} dep::cmocka m)
endfunction()

# Has the program's calls of each function named go to its own __wrap_ function.
function(opmark_wrap program)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${program} PRIVATE ${ARGN})
endfunction()

opmark_test_support(lib opmark_static)
opmark_tests(lib lib_test_support)
opmark_wrap(test_allocation malloc calloc aligned_alloc posix_memalign free pthreadpool_create
            pthread_setspecific)
opmark_wrap(test_concurrency pthreadpool_parallelize_1d)
opmark_wrap(test_fork free)
target_link_libraries(test_allocation PRIVATE dep::pthreadpool)
target_link_libraries(test_concurrency PRIVATE dep::pthreadpool)
opmark_tests(tool opmark_tool)
add_subdirectory(fuzz)
add_subdirectory(cuda)
