find_package(Threads REQUIRED)
find_package(nlohmann_json 3.12 REQUIRED)
