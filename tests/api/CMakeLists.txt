sixfold_test(api SOURCES api_test.cpp)
target_link_libraries(api_test PRIVATE sixfold)
target_compile_definitions(api_test PRIVATE SIXFOLD_TINY_MODELS="${tiny_models}")
