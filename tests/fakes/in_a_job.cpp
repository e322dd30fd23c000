// Runs the rest of its command line on one CPU, in a job.
#include <windows.h>

#include <cwchar>

int main() {
  wchar_t* rest = std::wcsstr(GetCommandLineW(), L"in_a_job.exe");
  rest = std::wcschr(rest, L' ') + 1;
  HANDLE job = CreateJobObjectW(nullptr, nullptr);
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  if (CreateProcessW(nullptr, rest, nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr, nullptr,
                     &startup, &child) == 0 ||
      AssignProcessToJobObject(job, child.hProcess) == 0 ||
      SetProcessAffinityMask(child.hProcess, 1) == 0)
    return 99;
  ResumeThread(child.hThread);
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(child.hProcess, &status);
  return static_cast<int>(status);
}
