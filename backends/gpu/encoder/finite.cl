/* Comes before encoding.h. An encoder has no NaN to keep and no use for the sign of a zero, so each
 * of these can be one instruction, or part of another. */
#define trivet_absolute fabs
#define trivet_at_least fmax
#define trivet_at_most fmin
