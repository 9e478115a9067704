# Every build compiles the targets, so that they keep up with the code. Only `make fuzz` links them.
add_custom_target(fuzzers)

function(opmark_fuzz_objects name)
  add_library(${name}_objects OBJECT ${name}.c)
  target_link_libraries(${name}_objects PUBLIC opmark_tool)
  add_dependencies(test_programs ${name}_objects)
endfunction()

# The further arguments are objects and flags to link with.
function(opmark_fuzzer name)
  opmark_fuzz_objects(${name})
  if(OPMARK_SANITIZE MATCHES fuzzer)
    add_executable(${name})
    target_link_libraries(${name} PRIVATE ${name}_objects fuzz_objects ${ARGN} -fsanitize=fuzzer
                                          -Wl,--wrap=malloc,--wrap=free)
    add_dependencies(fuzzers ${name})
  endif()
endfunction()

opmark_fuzz_objects(fuzz)
opmark_fuzz_objects(json_mutator)
opmark_fuzzer(fuzz_case)
opmark_fuzzer(fuzz_suite)
opmark_fuzzer(fuzz_trace json_mutator_objects)
opmark_fuzzer(fuzz_results json_mutator_objects)
opmark_fuzzer(fuzz_worker json_mutator_objects -Wl,--wrap=process_start,--wrap=channel_send
              -Wl,--wrap=system_read_memory,--wrap=system_write_memory,--wrap=kill)
