opmark_dependency(cmocka cmocka.h libcmocka-dev)

# Each test_*.c is one program; the other sources beside it are its support code.
function(opmark_tests folder library)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
  list(REMOVE_ITEM support ${programs})
  add_library(${folder}_test_support STATIC ${support})
  target_include_directories(${folder}_test_support PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${folder}_test_support PUBLIC ${library} dep::cmocka m)
  foreach(program IN LISTS programs)
    get_filename_component(name ${program} NAME_WE)
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE ${folder}_test_support)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endfunction()

opmark_tests(lib opmark_static)
