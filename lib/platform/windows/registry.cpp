#include "platform/windows/registry.hpp"

#include <cstring>

#include "platform/windows/win32.hpp"
// These need windows.h first.
#include <initguid.h>
// With that, this one defines the classes.
#include <devguid.h>
#include <setupapi.h>

namespace hetero::detail {
namespace {

std::string registry_text(DWORD type, const std::wstring& data) {
  if (type != REG_DWORD) return to_utf8(data.c_str());
  DWORD number = 0;
  std::memcpy(&number, data.data(), sizeof number);
  return std::to_string(number);
}

std::vector<InstalledDevice> devices_of_class(const GUID& device_class) {
  const std::shared_ptr<void> list(SetupDiGetClassDevsW(&device_class, nullptr, nullptr, DIGCF_PRESENT),
                                   SetupDiDestroyDeviceInfoList);
  SP_DEVINFO_DATA device{};
  device.cbSize = sizeof device;
  const auto property = [&](DWORD which) {
    std::wstring text(longest_text, L'\0');
    SetupDiGetDeviceRegistryPropertyW(list.get(), &device, which, nullptr,
                                      reinterpret_cast<BYTE*>(text.data()), longest_text, nullptr);
    return to_utf8(text.c_str());
  };
  std::vector<InstalledDevice> devices;
  for (DWORD index = 0; SetupDiEnumDeviceInfo(list.get(), index, &device) != 0; ++index) {
    devices.push_back({property(SPDRP_HARDWAREID),
                       read_registry(R"(SYSTEM\CurrentControlSet\Control\Class\)" + property(SPDRP_DRIVER))});
  }
  return devices;
}

}  // namespace

RegistryValues read_registry(const std::string& key) {
  HKEY opened = nullptr;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, to_utf16(key).c_str(), 0, KEY_READ, &opened) != ERROR_SUCCESS)
    return {};
  const std::shared_ptr<void> owned(opened, RegCloseKey);
  RegistryValues values;
  std::wstring name(longest_text, L'\0');
  std::wstring data(longest_text, L'\0');
  for (DWORD index = 0;; ++index) {
    DWORD name_size = longest_text;
    DWORD bytes = longest_text;
    DWORD type = 0;
    const LSTATUS status = RegEnumValueW(opened, index, name.data(), &name_size, nullptr, &type,
                                         reinterpret_cast<BYTE*>(data.data()), &bytes);
    if (status == ERROR_MORE_DATA) continue;
    if (status != ERROR_SUCCESS) return values;
    data[(bytes + 1) / sizeof(wchar_t)] = L'\0';
    values[to_utf8(name.c_str())] = registry_text(type, data);
  }
}

std::vector<InstalledDevice> display_adapters() { return devices_of_class(GUID_DEVCLASS_DISPLAY); }
std::vector<InstalledDevice> software_components() {
  return devices_of_class(GUID_DEVCLASS_SOFTWARECOMPONENT);
}

}  // namespace hetero::detail
