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
