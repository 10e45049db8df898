set(whisper ${CMAKE_CURRENT_BINARY_DIR}/whisper)
add_custom_command(
  OUTPUT ${whisper}/tokenizer.json
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/../tools/speech_checkpoints.py ${whisper} whisper
  DEPENDS ../tools/speech_checkpoints.py
  COMMENT "Writing a tiny Whisper")
sixfold_test(transcriber SOURCES transcriber_test.cpp ${whisper}/tokenizer.json USES runtime)
set_source_files_properties(transcriber_test.cpp PROPERTIES COMPILE_DEFINITIONS SIXFOLD_TINY_WHISPER="${whisper}")

add_executable(stream_probe stream_probe.cpp)
target_link_libraries(stream_probe PRIVATE sixfold)
target_compile_options(stream_probe PRIVATE -O0)
sixfold_warnings(stream_probe)
