/* Takes the place of this directory's other files in a build without libotf2. */
#include "cli/export/exporter.h"

const struct export_format otf2_format = {.name = "otf2", .kind = EXPORT_ARCHIVE};
