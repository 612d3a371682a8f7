#pragma once

#define DEFAULT_THRESHOLD 0.38f
