/* Code that is inlined from another file. */
static inline int clamp(int value, int limit)
{
    if (value > limit)
        return limit;
    return value;
}
