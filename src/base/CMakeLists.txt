sixfold_layer(base
  SOURCES cores.cpp dtype.cpp error.cpp files.cpp hash.cpp json.cpp json_field.cpp json_text.cpp mapped_file.cpp matmul.cpp
          observer.cpp paths.cpp platform.cpp process.cpp processor.cpp safetensors.cpp strings.cpp system.cpp text_file.cpp
          thread_pool.cpp
          os/${sixfold_os}/child.cpp os/${sixfold_os}/files.cpp os/${sixfold_os}/library.cpp os/${sixfold_os}/machine.cpp
  USES rust)
target_link_libraries(sixfold_base PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(sixfold_base PUBLIC SIXFOLD_VERSION="${PROJECT_VERSION}" ${sixfold_utf8_paths})
if(WIN32)
  target_sources(sixfold_base PRIVATE os/windows/win32.cpp)
endif()
# GCC fuses products and sums only from -O2, and the builds with sanitizers should round as a release does.
set_source_files_properties(matmul.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;$<$<NOT:$<CONFIG:Debug>>:-O3>")
