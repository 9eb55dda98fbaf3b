#include "platform/private_file.hpp"

#include <array>

#include "platform/time.hpp"
#include "platform/windows/win32.hpp"
// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

namespace hetero::detail {
namespace {

struct FreeLocal {
  void operator()(void* memory) const { LocalFree(memory); }
};
using LocalMemory = std::unique_ptr<void, FreeLocal>;

class User {
 public:
  User() {
    HANDLE opened = nullptr;
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened);
    const Handle token(opened);
    DWORD size = 0;
    GetTokenInformation(token.get(), TokenUser, &record_, sizeof record_, &size);
  }
  User(const User&) = delete;
  User& operator=(const User&) = delete;

  // As with root, nothing can be kept from the system and its administrators.
  [[nodiscard]] bool trusts(PSID other) const {
    return (record_.user.User.Sid != nullptr && EqualSid(other, record_.user.User.Sid) != 0) ||
           IsWellKnownSid(other, WinLocalSystemSid) != 0 ||
           IsWellKnownSid(other, WinBuiltinAdministratorsSid) != 0;
  }

  // A security descriptor that lets this user alone in, whatever the folder above allows. Null on failure.
  [[nodiscard]] LocalMemory sole_access() const {
    wchar_t* name = nullptr;
    if (ConvertSidToStringSidW(record_.user.User.Sid, &name) == 0) return nullptr;
    const LocalMemory owned_name(name);
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    ConvertStringSecurityDescriptorToSecurityDescriptorW(
        (L"D:P(A;OICI;FA;;;" + std::wstring(name) + L")").c_str(), SDDL_REVISION_1, &descriptor, nullptr);
    return LocalMemory(descriptor);
  }

 private:
  struct {
    TOKEN_USER user;
    std::array<BYTE, SECURITY_MAX_SID_SIZE> room_for_sid;
  } record_{};
};

bool only_the_user_may_write(HANDLE file) {
  constexpr ACCESS_MASK changes =
      FILE_WRITE_DATA | FILE_APPEND_DATA | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  PSID owner = nullptr;
  PACL list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                      nullptr, &list, nullptr, &descriptor) != ERROR_SUCCESS) {
    return false;
  }
  const LocalMemory owned(descriptor);
  const User user;
  if (owner == nullptr || list == nullptr || !user.trusts(owner)) return false;  // no list lets everyone in
  void* entry = nullptr;
  for (DWORD index = 0; GetAce(list, index, &entry) != 0; ++index) {
    auto& grant = *static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (grant.Header.AceType == ACCESS_DENIED_ACE_TYPE || (grant.Mask & changes) == 0) continue;
    if (!user.trusts(&grant.SidStart)) return false;
  }
  return true;
}

void make_private_folders(const std::filesystem::path& folder, SECURITY_ATTRIBUTES& security) {
  if (folder == folder.parent_path() || GetFileAttributesW(folder.c_str()) != INVALID_FILE_ATTRIBUTES) return;
  make_private_folders(folder.parent_path(), security);
  CreateDirectoryW(folder.c_str(), &security);
}

// Nobody else can open it meanwhile.
HANDLE open_private_file(const std::filesystem::path& path, DWORD disposition) {
  const LocalMemory descriptor = User().sole_access();
  SECURITY_ATTRIBUTES security{sizeof security, descriptor.get(), FALSE};
  make_private_folders(path.parent_path(), security);
  return CreateFileW(path.c_str(), GENERIC_WRITE, 0, &security, disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
}

// A file cannot be replaced while a reader or a virus scanner has it open.
bool replace_file(const std::wstring& draft, const std::filesystem::path& path) {
  constexpr double seconds_for_readers = 0.1;
  const double end = now() + seconds_for_readers;
  for (; MoveFileExW(draft.c_str(), path.c_str(), MOVEFILE_REPLACE_EXISTING) == 0; Sleep(1)) {
    if (GetLastError() != ERROR_ACCESS_DENIED || now() > end) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> read_private_file(const std::filesystem::path& path) {
  constexpr DWORD largest = 256 << 20;
  const Handle file = own(CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                      nullptr, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
  BY_HANDLE_FILE_INFORMATION status{};
  if (!file || GetFileInformationByHandle(file.get(), &status) == 0 ||
      (status.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 || status.nFileSizeHigh != 0 ||
      status.nFileSizeLow > largest || !only_the_user_may_write(file.get())) {
    return std::nullopt;
  }
  std::string contents(status.nFileSizeLow, '\0');
  DWORD count = 0;
  if (ReadFile(file.get(), contents.data(), status.nFileSizeLow, &count, nullptr) == 0 ||
      count != contents.size())
    return std::nullopt;
  return contents;
}

bool write_private_file(const std::filesystem::path& path, std::string_view contents) {
  const std::wstring draft = path.native() + L'.' + std::to_wstring(GetCurrentThreadId());
  Handle file = own(open_private_file(draft, CREATE_NEW));
  if (!file) return false;
  DWORD count = 0;
  const bool is_whole =
      WriteFile(file.get(), contents.data(), DWORD(contents.size()), &count, nullptr) != 0 &&
      count == contents.size();
  file.reset();
  const bool written = is_whole && replace_file(draft, path);
  if (!written) DeleteFileW(draft.c_str());
  return written;
}

// A folder cannot be locked, so the lock is a file in it.
bool SystemLock::try_lock() {
  handle_ = reinterpret_cast<std::intptr_t>(open_private_file(folder_ / "lock", OPEN_ALWAYS));
  return handle_ != -1 || GetLastError() != ERROR_SHARING_VIOLATION;
}

SystemLock::~SystemLock() {
  if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

}  // namespace hetero::detail
