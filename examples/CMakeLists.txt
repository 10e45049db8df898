add_executable(example_generate generate.c)
add_executable(example_chat chat.cpp)
add_executable(example_notes notes.cpp)
# The oldest standards that the public headers promise to suit.
set_target_properties(example_generate example_chat example_notes
                      PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 17)
foreach(example IN ITEMS example_generate example_chat example_notes)
  target_link_libraries(${example} PRIVATE sixfold)
  target_compile_options(${example} PRIVATE -Wpedantic)
  sixfold_warnings(${example})
endforeach()
