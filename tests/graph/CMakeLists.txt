sixfold_test(graph SOURCES graph_test.cpp USES checkpoint models)
