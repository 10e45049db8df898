add_executable(audio_probe audio_probe.cpp)
target_link_libraries(audio_probe PRIVATE sixfold_media)
target_compile_options(audio_probe PRIVATE -O0)
sixfold_warnings(audio_probe)
