#pragma once

// The whole public interface.
#include <whereon/derive.hpp>
#include <whereon/error.hpp>
#include <whereon/log.hpp>
#include <whereon/profile.hpp>
#include <whereon/session.hpp>
#include <whereon/tune.hpp>
