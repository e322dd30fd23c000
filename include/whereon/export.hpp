#pragma once

/// Marks the public interface; every other symbol of the library is hidden.
#if !defined(_WIN32)
#define WHEREON_API [[gnu::visibility("default")]]
#elif defined(WHEREON_BUILDING)
#define WHEREON_API __declspec(dllexport)
#else
#define WHEREON_API
#endif
