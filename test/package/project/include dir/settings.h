#pragma once

#include "detail/offset.h"
