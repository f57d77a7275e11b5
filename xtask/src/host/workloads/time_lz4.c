// Compresses a file fast and thoroughly, in frames with a checksum, and expands each many times.

#include "input.h"
#include "lz4frame.h"

int main(int count, char **arguments) {
    read_text(arguments[1], ROOM);
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return 1;
    for (int level = 0; level <= 6; level += 6) {
        LZ4F_preferences_t preferences = {.compressionLevel = level};
        preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
        size_t length, back;
        for (int round = 0; round < (level == 0 ? 8 : 1); round++)
            length = LZ4F_compressFrame(packed, ROOM, text, size, &preferences);
        for (int round = 0; round < 12; round++) {
            size_t read = length;
            back = ROOM;
            if (LZ4F_isError(length) || LZ4F_decompress(context, unpacked, &back, packed, &read, NULL) != 0)
                return 1;
        }
        report("frame", level, length, back);
    }
    LZ4F_freeDecompressionContext(context);
}
