#pragma once

constexpr float offset = 0;
