/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading the common packets of ETMv4 and ETE
 */

#ifndef INCLUDE__CS_ETM_PARSE_H__
#define INCLUDE__CS_ETM_PARSE_H__

#include <linux/types.h>
#include <stdbool.h>

/* The registers that say how a trace unit speaks. @devarch is 0 unless it is an ETE. */
struct cs_etm_unit {
	u32 configr, idr0, idr1, idr2, idr8, devarch;
};

enum cs_etm_token_kind {
	/* Any other packet, and any that is malformed or not for AArch64 */
	CS_ETM_TOKEN_OTHER,
	CS_ETM_TOKEN_IGNORED,
	CS_ETM_TOKEN_ASYNC,
	CS_ETM_TOKEN_INFO,
	CS_ETM_TOKEN_ON,
	CS_ETM_TOKEN_OVERFLOW,
	CS_ETM_TOKEN_ATOMS,
	CS_ETM_TOKEN_ADDRESS,
	CS_ETM_TOKEN_CONTEXT,
	CS_ETM_TOKEN_EXCEPTION,
	CS_ETM_TOKEN_EXCEPTION_RETURN,
	CS_ETM_TOKEN_TIMESTAMP,
	CS_ETM_TOKEN_MARKER,
	CS_ETM_TOKEN_CYCLES,
};

struct cs_etm_context {
	bool given, has_vmid, has_id;
	u8 el;
	u32 vmid, id;
};

/**
 * struct cs_etm_token - a packet
 * @kind:	Its kind.
 * @size:	How many bytes were looked at.
 * @value:	Its atoms, address, type of exception, time, cycles or cycle threshold.
 * @at_target:	An exception was taken at the target of the last branch.
 * @context:	The context that came with it, if any.
 */
struct cs_etm_token {
	enum cs_etm_token_kind kind;
	unsigned int size;
	u64 value;
	bool at_target;
	struct cs_etm_context context;
};

/* A packet can leave out what it shares with earlier ones. */
struct cs_etm_parser {
	u8 version, vmid_size, id_size;
	bool counts_commit;
	bool has_context;
	u32 threshold;
	u64 addresses[3];
	u64 timestamp;
};

#define CS_ETM_FIRST_ATOMS	0xc0
#define CS_ETM_MAX_ATOMS	24
#define CS_ETM_ASYNC_ZEROS	11
#define CS_ETM_ASYNC_END	0x80
#define CS_ETM_VERSION_ETE	0x50

/* The atoms of each header from the first, oldest in bit 0, with a 1 above the last */
extern const u32 cs_etm_atoms[];

void cs_etm_parser__init(struct cs_etm_parser *parser, const struct cs_etm_unit *unit);
void cs_etm_parser__read(const struct cs_etm_parser *parser, const u8 *bytes,
			 struct cs_etm_token *token);
void cs_etm_parser__accept(struct cs_etm_parser *parser, const struct cs_etm_token *token);

static inline u32 cs_etm_parser__low_address(const u8 *bytes)
{
	return (bytes[0] & 0x7f) << 2 | (bytes[1] & 0x7f) << 9 | bytes[2] << 16 |
	       (u32)bytes[3] << 24;
}

/* Read one of the short forms of address. Returns its size, or 0 for any other packet. */
static inline unsigned int cs_etm_parser__address(const struct cs_etm_parser *parser,
						  const u8 *bytes, u64 *address)
{
	u64 last = parser->addresses[0], mask;

	switch (bytes[0]) {
	case 0x90 ... 0x92:
		*address = parser->addresses[bytes[0] & 3];
		return 1;
	case 0x95:
		mask = bytes[1] & 0x80 ? 0x1ffff : 0x1ff;
		*address = (last & ~mask) | (((bytes[1] & 0x7f) << 2 | bytes[2] << 9) & mask);
		return 2 + (bytes[1] >> 7);
	case 0x9a:
		*address = (parser->has_context ? last >> 32 << 32 : 0) |
			   cs_etm_parser__low_address(bytes + 1);
		return 5;
	default:
		return 0;
	}
}

static inline void cs_etm_parser__accept_address(struct cs_etm_parser *parser, u64 address)
{
	parser->addresses[2] = parser->addresses[1];
	parser->addresses[1] = parser->addresses[0];
	parser->addresses[0] = address;
}

#endif
