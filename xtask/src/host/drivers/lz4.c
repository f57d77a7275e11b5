// Compresses and expands a text with LZ4: fast, thorough, and in a frame.

#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"
#include "sample.h"

int main(void) {
    make_sample();
    for (int level = 0; level <= 12; level += 3) {
        int size = level == 0 ? LZ4_compress_default(sample, packed, SIZE, ROOM)
                              : LZ4_compress_HC(sample, packed, SIZE, ROOM, level);
        if (!report("block", level, size, LZ4_decompress_safe(packed, unpacked, size, SIZE)))
            return 1;
    }
    LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled};
    LZ4F_dctx *context;
    size_t size = LZ4F_compressFrame(packed, ROOM, sample, SIZE, &preferences), back = SIZE;
    return LZ4F_isError(size) || LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) ||
           LZ4F_decompress(context, unpacked, &back, packed, &size, NULL) != 0 || !report("frame", 0, size, back);
}
