#pragma once

#include <string>

#include <whereon/session.hpp>

#include "tools/doctor/doctor.hpp"

// Results as people read them.
namespace whereon::cli {

/// `host` explains the number of threads.
std::string view(const Report& report, const Host& host);
std::string view(const Plan& plan, const Host& host);
std::string view(const ModelInfo& model);
std::string view(const tools::doctor::Findings& findings);

/// "2  (container quota; the host has 64)".
std::string threads_text(std::optional<int> threads, const std::string& decided_by,
                         const std::string& policy, const Cpus& cpus);

}  // namespace whereon::cli
