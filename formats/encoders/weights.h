/* Builds a network from a folder's model.safetensors, which is never all in memory. */
#ifndef TRIVET_FORMATS_ENCODERS_WEIGHTS_H
#define TRIVET_FORMATS_ENCODERS_WEIGHTS_H

#include "formats/encoders/architecture.h"

/* `shape` is the architecture's, completed and checked. It may use fewer positions. */
trivet_status trivet_weights_load(const trivet_services *services, const char *folder,
                                  const trivet_architecture *architecture,
                                  const trivet_network_shape *shape, trivet_network **out_network,
                                  trivet_error *error);

#endif
