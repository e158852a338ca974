#include "runtimes/codes.h"

#include <string.h>

#include "base/bytes.h"
#include "base/containers.h"

/* Not wcrtomb(), which follows the locale. */
static void put_utf8(uint8_t **text, uint32_t point)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	arrput(*text, leads[more] | point >> 6 * more);
	while (more--)
		arrput(*text, 0x80 | (point >> 6 * more & 63));
}

char *decode_text(const uint8_t *bytes, size_t room, struct code_text text)
{
	AUTO_ARRAY uint8_t *utf8 = NULL;
	size_t width = MIN(MAX(text.width, 1U), sizeof(uint32_t));
	for (size_t at = 0; at + width <= MIN(text.size, room); at += width) {
		uint32_t point = 0;
		memcpy(&point, bytes + at, width);
		put_utf8(&utf8, point);
	}
	arrput(utf8, 0);
	return xstrdup((const char *)utf8);
}

struct known_code *codes_find(struct codes *codes, uint64_t key)
{
	return hmgetp_null(codes->by_key, key);
}

struct known_code *codes_add(struct codes *codes, const struct runtime_code *code)
{
	if (!codes_find(codes, code->key)) {
		struct known_code known = {
			.key = code->key,
			.function = decode_text(code->name, sizeof code->name, code->name_text),
			.file = decode_text(code->file, sizeof code->file, code->file_text),
			.first_line = code->first_line,
		};
		put_bytes(&known.table, code->table, MIN(code->table_size, sizeof code->table));
		codes->bytes += sizeof known + strlen(known.function) + strlen(known.file) +
				arrlenu(known.table);
		hmputs(codes->by_key, known);
	}
	return codes_find(codes, code->key);
}

void codes_clear(struct codes *codes)
{
	map_each(code, codes->by_key) {
		free(code->function);
		free(code->file);
		arrfree(code->table);
	}
	hmfree(codes->by_key);
	codes->bytes = 0;
}
