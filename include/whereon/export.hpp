#pragma once

/// Marks the public interface; every other symbol of the library is hidden.
#define WHEREON_API [[gnu::visibility("default")]]
