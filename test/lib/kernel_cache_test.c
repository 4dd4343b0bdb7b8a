// A kernel is known by its image, wherever that lies, and is loaded once.
// RUN: %cc %s %runtime -o %t && %t
#include "lib/runtime/device_cache.h"
#include "test/support/expect.h"

enum { KERNELS = 5000, IMAGE_BYTES = 100 };
static char images[KERNELS][IMAGE_BYTES], launched;
static int loads, unloads;

static bool load(const Launch *launch, void **out_kernel, GatherStatus *status) {
  (void)status;
  *out_kernel = malloc(1);
  loads++;
  return *out_kernel && memcpy(*out_kernel, (const char *)launch->image + IMAGE_BYTES - 1, 1);
}

static void unload(void *kernel) {
  unloads++;
  free(kernel);
}

static bool run(void *kernel, const Launch *launch, void *stream, GatherStatus *status) {
  (void)launch, (void)stream, (void)status;
  launched = *(char *)kernel;
  return true;
}

static void launch_all(char last_byte) {
  static DeviceCache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};
  static const Device DEVICE = {.cache = &cache, .load = load, .unload = unload, .launch = run};
  static Launch launch = {.image_size = IMAGE_BYTES};
  for (int i = 0; i < KERNELS; i++) {
    images[i][IMAGE_BYTES - 1] = (char)(last_byte + i % 2);
    launch.image = images[i];
    EXPECT(device_launch(&DEVICE, NULL, &launch, NULL, NULL) && launched == last_byte + i % 2);
  }
}

int main(void) {
  launch_all('a');
  launch_all('a');
  EXPECT(loads == KERNELS && unloads == 0);
  launch_all('x');
  EXPECT(loads == 2 * KERNELS && unloads == KERNELS);
}
