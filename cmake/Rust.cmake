# Builds rust/ with cargo as the imported library sixfold_rust.
find_program(SIXFOLD_CARGO cargo REQUIRED)
set(SIXFOLD_CARGO_TARGET_DIR "$ENV{HOME}/.cache/sixfold-build/cargo" CACHE PATH "Cargo's target folder, shared by all presets")

file(GLOB_RECURSE rust_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rust/src/*.rs)
set(rust_library ${PROJECT_BINARY_DIR}/rust/libsixfold_rust.a)
add_custom_command(
  OUTPUT ${rust_library}
  COMMAND ${SIXFOLD_CARGO} build --release --locked --target-dir ${SIXFOLD_CARGO_TARGET_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy ${SIXFOLD_CARGO_TARGET_DIR}/release/libsixfold_rust.a ${rust_library}
  DEPENDS ${rust_sources} ${PROJECT_SOURCE_DIR}/rust/Cargo.toml ${PROJECT_SOURCE_DIR}/rust/Cargo.lock
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/rust
  COMMENT "Building the Rust shim"
  USES_TERMINAL)
add_custom_target(sixfold_rust_build DEPENDS ${rust_library})

add_library(sixfold_rust STATIC IMPORTED GLOBAL)
set_target_properties(sixfold_rust PROPERTIES IMPORTED_LOCATION ${rust_library})
target_include_directories(sixfold_rust INTERFACE ${PROJECT_SOURCE_DIR}/rust/include)
target_link_libraries(sixfold_rust INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
add_dependencies(sixfold_rust sixfold_rust_build)
