# test_hub.py runs this against its stand-in servers.
add_executable(hub_probe hub_probe.cpp)
target_link_libraries(hub_probe PRIVATE sixfold_checkpoint)
sixfold_warnings(hub_probe)
