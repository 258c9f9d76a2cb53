find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time in other programs, so they are compiled for compile speed.
add_compile_options(-O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ingot_base GTest::gmock
                      PRIVATE PkgConfig::cpp-httplib PkgConfig::libarchive PkgConfig::libcrypto)
target_compile_definitions(test_support PRIVATE INGOT_PROGRAM="${PROJECT_BINARY_DIR}/ingot"
                                                INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program per folder. It links the src/ folder of the same name; end_to_end runs `ingot`.
foreach(name base catalog manifest lock store fetch sandbox python resolve emit gpu check
             sbom audit verify registry machine share end_to_end)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_support GTest::gmock_main)
  if(TARGET ingot_${name})
    target_link_libraries(${name}_test PRIVATE ingot_${name})
  else()
    add_dependencies(${name}_test ingot)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 900)
endforeach()
target_link_libraries(end_to_end_test PRIVATE PkgConfig::pugixml ingot_share)

add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_include_directories(fuzz_targets PUBLIC .)
target_link_libraries(fuzz_targets PUBLIC ingot_audit ingot_check ingot_sbom)
add_executable(fuzz_test fuzz/seeds_test.cpp)
target_link_libraries(fuzz_test PRIVATE fuzz_targets test_support GTest::gmock_main)
gtest_discover_tests(fuzz_test DISCOVERY_MODE PRE_TEST)

# Every build compiles the entry point, and only clang's can link it.
add_library(fuzz_entry OBJECT fuzz/fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(INGOT_FUZZER)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
