#pragma once

#include <string>

#include <whereon/session.hpp>

// Results as people read them.
namespace whereon::cli {

/// `host` explains the number of threads.
std::string view(const Report& report, const Host& host);
std::string view(const Plan& plan, const Host& host);
std::string view(const ModelInfo& model);

}  // namespace whereon::cli
