// Detection, on machines built from files.
#include "../support.hpp"
#include "host/inspect.hpp"

namespace whereon::test {
namespace {

using Strings = std::vector<std::string>;

class Machine : public Scratch {
 public:
  void add_pci(const std::string& slot, const std::string& type, const std::string& vendor,
               const std::string& driver) const {
    const fs::path device = "sys/bus/pci/devices/" + slot;
    write(device / "class", type + "\n");
    write(device / "vendor", vendor + "\n");
    write(device / "device", "0x2330\n");
    fs::create_symlink("../../drivers/" + driver, path / device / "driver");
  }

  Host inspect() const {
    Host host{"linux"};
    host::read_accelerators(host, path, {path / "lib"});
    return host;
  }
};

TEST(Cgroup, V2TakesTheTightestOfTheGroupAndItsParents) {
  const Machine machine;
  machine.write("proc/self/cgroup", "0::/pods/a:b/app\n");
  machine.write("proc/self/mountinfo",
                "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  machine.write("sys/fs/cgroup/pods/a:b/app/cpu.max", "max 100000\n");
  EXPECT_EQ(host::read_cpu_quota(machine.path), std::nullopt);
  machine.write("sys/fs/cgroup/pods/a:b/cpu.max", "800000 100000\n");
  machine.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(host::read_cpu_quota(machine.path), 2.5);
}

TEST(Cgroup, V1InAContainerThatSeesOnlyItsOwnGroup) {
  const Machine machine;
  machine.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n");
  machine.write("proc/self/mountinfo",
                "1 1 0:1 /other /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                "2 1 0:2 /docker/abc /sys/fs/my\\040cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
  machine.write("sys/fs/my cpu/cpu.cfs_period_us", "100000\n");
  machine.write("sys/fs/my cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(host::read_cpu_quota(machine.path), std::nullopt);
  machine.write("sys/fs/my cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(host::read_cpu_quota(machine.path), 0.5);
}

TEST(Cpus, AllowedIsTheLeastLimitAndAtLeastOne) {
  const auto allowed = [](Cpus cpus) {
    host::derive_allowed(cpus);
    return cpus.allowed;
  };
  EXPECT_EQ(allowed({.logical = 64}), 64);
  EXPECT_EQ(allowed({.logical = 64, .affinity = 4, .quota = 8}), 4);
  EXPECT_EQ(allowed({.logical = 64, .affinity = 4, .quota = 2.5}), 2);
  EXPECT_EQ(allowed({.logical = 64, .quota = 0.1}), 1);
}

TEST(Cpus, CoresAndInstructionSet) {
  const Machine machine;
  machine.write("proc/cpuinfo",
                "processor\t: 0\nmodel name\t: A CPU\nflags\t\t: fpu fma avx2 ibrs\n\n");
  for (int cpu = 0; cpu < 4; ++cpu) {
    machine.write(
        "sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
        cpu % 2 == 0 ? "0,2\n" : "1,3\n");
  }
  const Cpus cpus = host::read_processor(machine.path);
  EXPECT_EQ(cpus.physical, 2);
  EXPECT_EQ(cpus.name, "A CPU");
  EXPECT_EQ(cpus.instruction_set, (Strings{"avx2", "fma"}));
  EXPECT_EQ(host::read_cores_of(machine.path, {0, 2}), 1);
  EXPECT_EQ(host::read_cores_of(machine.path, {0, 1}), 2);
}

TEST(Detection, NvidiaWithItsSoftware) {
  const Machine machine;
  machine.add_pci("0000:01:00.0", "0x030200", "0x10de", "nvidia");
  machine.add_pci("0000:01:00.1", "0x040300", "0x10de", "snd_hda_intel");
  machine.add_pci("0000:02:00.0", "0x030000", "0x1a03", "ast");
  EXPECT_EQ(machine.inspect().detected, Strings{"cuda"});
  machine.write("sys/module/nvidia/version", "580.65.06\n");
  for (const char* file :
       {"libcudart.so.12", "libcudart.so.13", "libnvinfer.so.10", "libvulkan.so.1"}) {
    machine.write(fs::path("lib") / file, "");
  }
  const Host host = machine.inspect();
  EXPECT_EQ(host.detected, (Strings{"tensorrt", "cuda", "webgpu"}));
  ASSERT_EQ(host.devices.size(), 1U);
  EXPECT_EQ(host.devices[0].pci_id, "10de:2330");
  EXPECT_EQ(host.nvidia.value().driver_version, "580.65.06");
  EXPECT_EQ(host.nvidia.value().cuda, (std::vector{12, 13}));
}

TEST(Detection, AContainerInWsl) {
  const Machine machine;
  machine.write("dev/dxg", "");
  EXPECT_EQ(machine.inspect().detected, Strings{});
  machine.write("usr/lib/wsl/drivers/nv_dispi.inf_amd64/libcuda.so.1.1", "");
  EXPECT_EQ(machine.inspect().detected, Strings{"cuda"});
}

TEST(Detection, WhatWindowsSaysOfNpusAndCores) {
  const Hardware npu = host::npu_named(R"(PCI\VEN_8086&DEV_7D1D&SUBSYS_0001)", "AI Boost");
  EXPECT_EQ(npu.vendor, "intel");
  EXPECT_EQ(npu.pci_id, "8086:7d1d");
  EXPECT_EQ(host::npu_named(R"(ACPI\VEN_QCOM&DEV_0D0A)", "Hexagon").vendor, "qualcomm");
  EXPECT_EQ(host::cores_touching({{0, 0x3}, {0, 0xc}, {0, 0x10}, {1, 0x1}}, {{0, 0xf}}), 2);
}

TEST(Detection, OtherVendors) {
  const Machine machine;
  machine.write("lib/libvulkan.so.1", "");
  machine.write("lib/libcudart.so.12", "");
  machine.add_pci("0000:00:0a.0", "0x120000", "0x8086", "qat");
  EXPECT_EQ(machine.inspect().detected, Strings{});  // software alone is no hardware
  machine.add_pci("0000:00:0b.0", "0x120000", "0x8086", "intel_vpu");
  machine.write("dev/fastrpc-cdsp", "");
  EXPECT_EQ(machine.inspect().detected, (Strings{"openvino", "qnn"}));
  EXPECT_EQ(machine.inspect().devices.at(0).kind, DeviceKind::npu);
  machine.add_pci("0000:03:00.0", "0x030000", "0x1002", "amdgpu");
  machine.write("etc/nv_tegra_release", "");
  EXPECT_EQ(machine.inspect().detected,
            (Strings{"cuda", "migraphx", "rocm", "openvino", "qnn", "webgpu"}));
}

}  // namespace
}  // namespace whereon::test
