/* Reads a model's weights into a network whose arrays have their places. */
#ifndef TRIVET_OPS_ENCODER_WEIGHTS_H
#define TRIVET_OPS_ENCODER_WEIGHTS_H

#include "ops/encoder/network.h"

/* Writes every array whole, padding included, and adds the weights to the fingerprint. */
trivet_status trivet_network_fill(trivet_network *network, const trivet_services *services,
                                  const trivet_weights_source *source, trivet_error *error);

#endif
