#include "doctor/child_process.hpp"
#include "doctor/unix/diagnosis.hpp"
#include "support.hpp"

namespace hetero::cli {
namespace {

// On one line, so that a phrase is found wherever the text was wrapped.
std::string text_of(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    std::istringstream words(format_finding(finding));
    for (std::string word; words >> word;) text += word + ' ';
  }
  return text;
}

TEST(Verdict, SaysWhetherTheDevicesHelp) {
  const auto verdict = [](double product, double solve, double share = 1) {
    return text_of(
        judge_gain(Type::f64, {{{"product", 512, 1, product, share}, {"solve", 512, 1, solve, share}}}));
  };
  EXPECT_THAT(verdict(0.1, 0.5), AllOf(HasSubstr("10.0 times as fast"), HasSubstr("speed up large")));
  EXPECT_THAT(verdict(0.1, 1), HasSubstr("only some"));
  EXPECT_THAT(verdict(1.1, 0.9), HasSubstr("gain nothing"));
  EXPECT_THAT(verdict(0.5, 0.5, 0), HasSubstr("gain nothing"));
  EXPECT_THAT(verdict(0, 0), HasSubstr("No device is in use"));
  EXPECT_THAT(text_of(judge_gain(Type::f64, {{}, "crashed"})), HasSubstr("crashed"));
}

class Doctor : public testing::Test {
 protected:
  Doctor() {
    machine.why_not_openable = [](const std::filesystem::path&) { return std::nullopt; };
    machine.why_not_loadable = [this](const std::string& library) -> std::optional<std::string> {
      if (find_library(machine, library)) return std::nullopt;
      return "no such file";
    };
  }

  void add_pci_card(const std::string& vendor, const std::string& device_class) const {
    root.write("sys/bus/pci/devices/" + vendor + "/vendor", vendor + "\n");
    root.write("sys/bus/pci/devices/" + vendor + "/class", device_class + "\n");
  }

  std::string about_gpus(const std::vector<DeviceInfo>& devices = {}) {
    return text_of(diagnose_gpus(machine, devices));
  }

  ScratchFolder root;
  Machine machine{root.path()};
  const DeviceInfo gpu{0,       "H100", "NVIDIA Corporation", "NVIDIA CUDA", "580", DeviceKind::gpu, 132,
                       1 << 30, true};
};

TEST_F(Doctor, FollowsAnNvidiaCardFromTheBusToTheLoader) {
  add_pci_card("0x8086", "0x020000");  // a network card
  EXPECT_THAT(about_gpus(), AllOf(HasSubstr("No GPU"), Not(HasSubstr("PROBLEM"))));

  add_pci_card("0x10de", "0x030200");
  EXPECT_THAT(about_gpus(),
              AllOf(HasSubstr("PROBLEM"), HasSubstr("no device node"), HasSubstr("--gpus all")));

  root.write("dev/nvidia0", "");
  EXPECT_THAT(about_gpus(), AllOf(HasSubstr("no OpenCL driver"), HasSubstr("nvidia-opencl-icd")));

  root.write("usr/lib/x86_64-linux-gnu/libnvidia-opencl.so.1", "");
  EXPECT_THAT(about_gpus(),
              AllOf(HasSubstr("no ICD file names it"),
                    HasSubstr("libnvidia-opencl.so.1 | sudo tee /etc/OpenCL/vendors/nvidia.icd")));

  machine.environment["OCL_ICD_FILENAMES"] = "libnvidia-opencl.so.1";
  EXPECT_THAT(about_gpus(), HasSubstr("no ICD file names it"));

  root.write("etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\n");
  EXPECT_THAT(about_gpus(), HasSubstr("restart the machine"));

  machine.environment["CUDA_VISIBLE_DEVICES"] = "";
  EXPECT_THAT(about_gpus(), HasSubstr("unset CUDA_VISIBLE_DEVICES"));

  EXPECT_EQ(about_gpus({gpu}), "ok OpenCL lists the NVIDIA GPU. ");
}

TEST_F(Doctor, NamesTheNodeThatMayNotBeOpened) {
  root.write("dev/dri/renderD128", "");
  root.write("sys/class/drm/renderD128/device/vendor", "0x1002\n");
  machine.why_not_openable = [](const std::filesystem::path&) { return "Permission denied"; };
  EXPECT_THAT(about_gpus(), AllOf(HasSubstr("PROBLEM The AMD GPU's device node /dev/dri/renderD128"),
                                  HasSubstr("Permission denied"), HasSubstr("usermod -aG")));
  EXPECT_THAT(about_gpus({gpu}), AllOf(HasSubstr("warning"), Not(HasSubstr("PROBLEM"))));
}

TEST_F(Doctor, KnowsWhichMesaServesAnAmdCard) {
  root.write("dev/kfd", "");
  EXPECT_THAT(about_gpus(), AllOf(HasSubstr("no OpenCL driver"), HasSubstr("Debian 12's is too old")));

  root.write("etc/OpenCL/vendors/rusticl.icd", "libRusticlOpenCL.so.1\n");
  EXPECT_THAT(about_gpus(), AllOf(HasSubstr("export RUSTICL_ENABLE=radeonsi"), HasSubstr("Debian 12")));

  machine.environment["RUSTICL_ENABLE"] = "radeonsi";
  EXPECT_THAT(about_gpus(),
              AllOf(HasSubstr("rusticl has no radeonsi"), HasSubstr("ROCm"), Not(HasSubstr("export"))));

  root.write("etc/OpenCL/vendors/amd.icd", "libamdocl64.so\n");
  EXPECT_THAT(about_gpus(), HasSubstr("restart the machine"));
}

TEST_F(Doctor, FindsTheOneTbbThatADriverCameWith) {
  root.write("etc/OpenCL/vendors/intel.icd", "/opt/intel/lib/cpu/libintelocl.so\n");
  machine.why_not_loadable = [](const std::string& library) {
    return library + ": undefined symbol: _ZN3tbb6detail2r127get_thread_reference_vertexE";
  };
  EXPECT_THAT(text_of(diagnose_icd_files(machine)),
              AllOf(HasSubstr("newer oneTBB"), Not(HasSubstr("Reinstall"))));
  root.write("opt/intel/lib/libtbb.so.12", "");
  EXPECT_THAT(text_of(diagnose_icd_files(machine)), HasSubstr("export LD_LIBRARY_PATH=/opt/intel/lib$"));
}

TEST_F(Doctor, JudgesEachIcdFile) {
  EXPECT_THAT(text_of(diagnose_icd_files(machine)), HasSubstr("no ICD file in /etc/OpenCL/vendors"));
  root.write("usr/lib/libgood.so", "");
  root.write("etc/OpenCL/vendors/good.icd", "libgood.so\n");
  root.write("etc/OpenCL/vendors/gone.icd", "libgone.so\n");
  root.write("etc/OpenCL/vendors/empty.icd", "");
  root.write("etc/OpenCL/vendors/windows.icd", "libgood.so\r\n");
  EXPECT_THAT(text_of(diagnose_icd_files(machine)),
              AllOf(HasSubstr("ok /etc/OpenCL/vendors/good.icd"),
                    HasSubstr("libgone.so, which cannot be loaded: no such file"),
                    HasSubstr("empty.icd is empty"), HasSubstr("Windows line end")));
  machine.environment["OCL_ICD_VENDORS"] = "/elsewhere";
  EXPECT_THAT(text_of(diagnose_icd_files(machine)), AllOf(HasSubstr("/elsewhere"), HasSubstr("Unset")));
  machine.environment["OCL_ICD_VENDORS"] = "libgood.so";
  EXPECT_THAT(text_of(diagnose_icd_files(machine)), HasSubstr("Only the ocl-icd loader"));
  machine.environment["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors/";
  EXPECT_THAT(text_of(diagnose_icd_files(machine)), Not(HasSubstr("Only the ocl-icd loader")));
}

TEST_F(Doctor, SaysWhatADeviceLacksInFloats) {
  EXPECT_THAT(diagnose_floats({true, true}), testing::IsEmpty());
  EXPECT_THAT(text_of(diagnose_floats({false, true})),
              AllOf(HasSubstr("for zero"), Not(HasSubstr("division"))));
  EXPECT_THAT(text_of(diagnose_floats({true, false})),
              AllOf(HasSubstr("division"), Not(HasSubstr("for zero"))));
}

TEST_F(Doctor, TakesAnAcceleratorForNoGpu) {
  DeviceInfo emulator = gpu;
  emulator.kind = DeviceKind::accelerator;
  EXPECT_THAT(about_gpus({emulator}), HasSubstr("No GPU"));
  EXPECT_THAT(text_of(diagnose_device(emulator)), HasSubstr("only when it is named"));
  EXPECT_THAT(chosen_devices({emulator}, "auto"), testing::IsEmpty());
}

TEST_F(Doctor, ExplainsMissingPlatformsAndMissingDoublePrecision) {
  EXPECT_THAT(text_of(diagnose_platforms(machine, {})),
              AllOf(HasSubstr("PROBLEM"), HasSubstr("pocl-opencl-icd")));
  EXPECT_THAT(text_of(diagnose_platforms(machine, {{}, "crashed"})), HasSubstr("one ICD file at a time"));
  DeviceInfo single = gpu;
  single.has_fp64 = false;
  EXPECT_THAT(text_of(diagnose_device(single)), AllOf(HasSubstr("--type f32"), Not(HasSubstr("RUSTICL"))));
  single.platform = "rusticl";
  EXPECT_THAT(text_of(diagnose_device(single)), HasSubstr("RUSTICL_FEATURES=fp64"));
  EXPECT_EQ(chosen_types(single, {}), std::vector{Type::f32});
  EXPECT_THAT(text_of(diagnose_device(gpu)), Not(HasSubstr("warning")));
}

TEST_F(Doctor, ShowsTheLogOfAFailedBuildAndWhatIsUsedInstead) {
  const KernelTrial failed{
      "matrix-unit", "", "", "line 3: no such instruction", "", "CL_BUILD_PROGRAM_FAILURE"};
  const KernelTrial working{"portable", "", "", "", "", {}, 123};
  EXPECT_THAT(text_of(diagnose_kernels(gpu, Type::f32, {{failed, working}})),
              AllOf(HasSubstr("CL_BUILD_PROGRAM_FAILURE"), HasSubstr("no such instruction"),
                    HasSubstr("123.0 GFLOP/s"), HasSubstr("portable kernel is used instead"),
                    Not(HasSubstr("PROBLEM"))));
  EXPECT_THAT(text_of(diagnose_kernels(gpu, Type::f32, {{failed}})), HasSubstr("PROBLEM"));
  EXPECT_THAT(text_of(diagnose_kernels(gpu, Type::f32, {{}, "gave no answer in 9 s"})),
              AllOf(HasSubstr("PROBLEM"), HasSubstr("no answer in 9 s"), HasSubstr("--timeout")));
}

constexpr double longer_than_any_test = 3600;

TEST(ChildProcess, BringsBackAnyAnswer) {
  const ChildOutcome outcome = run_child({"sh", "-c", "head -c 1000000 /dev/zero >&3"}, longer_than_any_test);
  EXPECT_FALSE(outcome.failure);
  EXPECT_EQ(outcome.answer, std::string(1'000'000, '\0'));
}

TEST(ChildProcess, SurvivesAHangACrashAndAnExit) {
  EXPECT_EQ(run_child({"sleep", "3600"}, 0.05).failure, "gave no answer in 0.05 s");
  EXPECT_THAT(run_child({"sh", "-c", "kill -USR1 $$"}, longer_than_any_test).failure,
              testing::Optional(HasSubstr("crashed")));
  EXPECT_EQ(run_child({"sh", "-c", "exit 3"}, longer_than_any_test).failure,
            "ended the process with status 3");
  EXPECT_THROW(run_child({"/no/such/program"}, longer_than_any_test), RunError);
}

}  // namespace
}  // namespace hetero::cli
