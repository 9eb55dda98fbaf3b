find_package(OpenCL REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_library(HETERO_OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind)
find_program(HETERO_QEMU qemu-x86_64)
add_compile_options(-O1)

add_library(hetero_mock_driver SHARED mock/commands.cpp mock/control.cpp mock/delay.cpp mock/devices.cpp
  mock/programs.cpp)
target_include_directories(hetero_mock_driver PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(hetero_mock_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(hetero_mock_driver PRIVATE ${CMAKE_DL_LIBS})

# The loader finds the mock's entry point through it.
add_library(hetero_gaming_card MODULE gaming_card.cpp)
target_link_libraries(hetero_gaming_card PRIVATE hetero_mock_driver)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/gaming-card/card.icd CONTENT "$<TARGET_FILE:hetero_gaming_card>\n")

add_library_test(faults_test
  cache_test.cpp check_test.cpp cards_test.cpp devices_test.cpp early_start_test.cpp interruption_test.cpp methods_test.cpp
  probes.cpp process_test.cpp races_test.cpp recovery_test.cpp resident_test.cpp rig.cpp sharing_test.cpp
  sweep_test.cpp threads_test.cpp transfers_test.cpp)
target_link_libraries(faults_test PRIVATE hetero_mock_driver)
target_compile_definitions(faults_test PRIVATE HETERO_SIMULATED_PTX="${CMAKE_CURRENT_SOURCE_DIR}/simulated_ptx.cl")
target_link_options(faults_test PRIVATE LINKER:--wrap=_Znwm,--wrap=_ZnwmSt11align_val_t,--wrap=pthread_mutex_lock)
set_slow_cases(faults_test "*Sweep.*:Resident.AboveN2048*:Resident.AFaultInAnyStage*:*TenThousand*:*ADeepProductFits*:*OneThatShares*:Methods.Hard*:Oclgrind.Emulation*:Oclgrind.TheDeviceBackend*"
               "*Sweep.*/InPlace")
if(HETERO_OCLGRIND_ICD)
  target_sources(faults_test PRIVATE oclgrind_test.cpp)
  target_compile_definitions(faults_test PRIVATE HETERO_OCLGRIND_ICD="${HETERO_OCLGRIND_ICD}")
else()
  message(WARNING "Oclgrind was not found, so its tests are left out")
endif()

add_library_test(concurrency_test concurrency_test.cpp)

add_executable(hetero_soak soak.cpp)
target_link_libraries(hetero_soak PRIVATE hetero hetero_mock_driver GTest::gtest)
add_test(NAME soak COMMAND hetero_soak 2)

add_executable(host_plug_in hosts/plug_in.c)
target_include_directories(host_plug_in PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(host_plug_in PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(host_plug_in hetero)
add_test(NAME host_plug_in COMMAND host_plug_in $<TARGET_FILE:hetero>)

add_executable(host_forks hosts/forks.cpp)
target_link_libraries(host_forks PRIVATE hetero)
add_test(NAME host_forks COMMAND host_forks)
set_tests_properties(soak host_plug_in host_forks PROPERTIES
  TIMEOUT 900 ENVIRONMENT POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)

add_executable(host_eigen_user hosts/eigen_user.cpp)
target_link_libraries(host_eigen_user PRIVATE hetero Eigen3::Eigen)
add_test(NAME host_eigen_user COMMAND host_eigen_user)
if(HETERO_QEMU AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_test(NAME host_without_avx COMMAND ${HETERO_QEMU} -cpu qemu64 $<TARGET_FILE:host_eigen_user> baseline)
  add_test(NAME host_without_fma COMMAND ${HETERO_QEMU} -cpu Haswell,-fma $<TARGET_FILE:host_eigen_user> baseline)
endif()

add_test(NAME symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols.sh $<TARGET_FILE:hetero>
  ${PROJECT_SOURCE_DIR}/include $<TARGET_OBJECTS:hetero_cpu_kernels> COMMAND_EXPAND_LISTS)
