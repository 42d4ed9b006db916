// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the common packets of ETMv4 and ETE
 *
 * See the ETMv4 Architecture Specification, Arm IHI 0064, chapter 6. Left out are
 * AArch32, speculation, Q elements, transactions, instrumentation and source addresses.
 *
 * To read a packet changes nothing, and looks at no more than CS_ETM_CHUNK_MARGIN bytes.
 * So it can be tried on a packet that turns out to be cut short.
 */

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <string.h>

#include "cs-etm-parse.h"

#define TRCIDR0_TRCCCI		BIT(7)
#define TRCIDR0_COMMOPT		BIT(29)
#define TRCIDR1_VERSION		GENMASK(11, 4)
#define TRCIDR2_CIDSIZE		GENMASK(9, 5)
#define TRCIDR2_VMIDSIZE	GENMASK(14, 10)
#define TRCDEVARCH_MAJOR	GENMASK(15, 12)
#define TRCDEVARCH_MINOR	GENMASK(19, 16)

/* Another byte of this field follows. */
#define MORE			0x80

#define INFO_HAS_INFO		BIT(0)
#define INFO_HAS_KEY		BIT(1)
#define INFO_HAS_DEPTH		BIT(2)
#define INFO_HAS_THRESHOLD	BIT(3)
#define INFO_IN_TRANSACTION	BIT(6)

#define CONTEXT_EL		GENMASK(1, 0)
#define CONTEXT_AARCH64		BIT(4)
#define CONTEXT_HAS_VMID	BIT(6)
#define CONTEXT_HAS_ID		BIT(7)

#define EXCEPTION_E0		BIT(0)
#define EXCEPTION_TYPE		GENMASK(5, 1)
#define EXCEPTION_E1		BIT(6)
#define ETE_RESET		0x00
#define ETE_TRANSACTION_FAILURE	0x18

#define ATOMS(nr, bits)		(1U << (nr) | (bits))
/* Format 6: a run of Es, and one more atom */
#define RUN(nr, last)		ATOMS(nr, ((1U << ((nr) - 1)) - 1) | (last) << ((nr) - 1))

const u32 cs_etm_atoms[0x100 - CS_ETM_FIRST_ATOMS] = {
	/* 0xc0 */ RUN(4, 1), RUN(5, 1), RUN(6, 1), RUN(7, 1), RUN(8, 1), RUN(9, 1),
		   RUN(10, 1), RUN(11, 1), RUN(12, 1), RUN(13, 1), RUN(14, 1), RUN(15, 1),
		   RUN(16, 1), RUN(17, 1), RUN(18, 1), RUN(19, 1), RUN(20, 1), RUN(21, 1),
		   RUN(22, 1), RUN(23, 1), RUN(24, 1),
	/* 0xd5 */ ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),
	/* 0xd8 */ ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
	/* 0xdc */ ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),
	/* 0xe0 */ RUN(4, 0), RUN(5, 0), RUN(6, 0), RUN(7, 0), RUN(8, 0), RUN(9, 0),
		   RUN(10, 0), RUN(11, 0), RUN(12, 0), RUN(13, 0), RUN(14, 0), RUN(15, 0),
		   RUN(16, 0), RUN(17, 0), RUN(18, 0), RUN(19, 0), RUN(20, 0), RUN(21, 0),
		   RUN(22, 0), RUN(23, 0), RUN(24, 0),
	/* 0xf5 */ ATOMS(5, 0x1e), ATOMS(1, 0), ATOMS(1, 1),
	/* 0xf8 */ ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
	/* 0xfc */ ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};

void cs_etm_parser__init(struct cs_etm_parser *parser, const struct cs_etm_unit *unit)
{
	unsigned int vmid_size = FIELD_GET(TRCIDR2_VMIDSIZE, unit->idr2);

	memset(parser, 0, sizeof(*parser));
	parser->version = !unit->devarch ? FIELD_GET(TRCIDR1_VERSION, unit->idr1) :
			  FIELD_GET(TRCDEVARCH_MAJOR, unit->devarch) << 4 |
			  FIELD_GET(TRCDEVARCH_MINOR, unit->devarch);

	if (vmid_size == 1 || (parser->version > 0x40 && (vmid_size == 2 || vmid_size == 4)))
		parser->vmid_size = vmid_size;
	if (FIELD_GET(TRCIDR2_CIDSIZE, unit->idr2) == 4)
		parser->id_size = 4;
	parser->counts_commit = !(unit->idr0 & TRCIDR0_COMMOPT) || !(unit->idr0 & TRCIDR0_TRCCCI);
}

static u32 read_word(const u8 *bytes, struct cs_etm_token *token, unsigned int size)
{
	u32 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u32)bytes[token->size++] << 8 * i;

	return value;
}

/* A number of at most @limit bytes, with seven bits in each */
static u32 read_number(const u8 *bytes, struct cs_etm_token *token, unsigned int limit)
{
	u32 value = 0;

	for (unsigned int i = 0; i < limit; i++) {
		value |= (u32)(bytes[token->size] & ~MORE) << 7 * i;
		if (!(bytes[token->size++] & MORE))
			return value;
	}

	token->kind = CS_ETM_TOKEN_OTHER;
	return 0;
}

static void read_extension(const u8 *bytes, struct cs_etm_token *token)
{
	while (!bytes[token->size++] && token->size <= CS_ETM_ASYNC_ZEROS)
		;

	if (bytes[1] == 0x05)
		token->kind = CS_ETM_TOKEN_OVERFLOW;
	else if (token->size > CS_ETM_ASYNC_ZEROS && bytes[CS_ETM_ASYNC_ZEROS] == CS_ETM_ASYNC_END)
		token->kind = CS_ETM_TOKEN_ASYNC;
}

static void read_info(const u8 *bytes, struct cs_etm_token *token)
{
	u8 has = bytes[token->size++];

	if (has >= 2 * INFO_HAS_THRESHOLD)
		return;

	token->kind = CS_ETM_TOKEN_INFO;
	if ((has & INFO_HAS_INFO) && (read_number(bytes, token, 5) & INFO_IN_TRANSACTION))
		token->kind = CS_ETM_TOKEN_OTHER;
	if (has & INFO_HAS_KEY)
		read_number(bytes, token, 5);
	if ((has & INFO_HAS_DEPTH) && read_number(bytes, token, 5))
		token->kind = CS_ETM_TOKEN_OTHER;
	token->value = has & INFO_HAS_THRESHOLD ? read_number(bytes, token, 5) : 0;
}

/* It has only the low bits, as far as they have changed. A ninth byte has eight. */
static void read_timestamp(const struct cs_etm_parser *parser, const u8 *bytes,
			   struct cs_etm_token *token)
{
	unsigned int bits = 0;
	u64 value = 0;
	u8 byte;

	do {
		byte = bytes[token->size++];
		value |= (u64)(bits < 56 ? byte & ~MORE : byte) << bits;
		bits += 7;
	} while ((byte & MORE) && bits <= 56);

	token->kind = CS_ETM_TOKEN_TIMESTAMP;
	token->value = bits > 56 ? value : parser->timestamp >> bits << bits | value;
	if (bytes[0] & 1)
		read_number(bytes, token, 3);
}

static void read_exception(const struct cs_etm_parser *parser, const u8 *bytes,
			   struct cs_etm_token *token)
{
	u8 byte = bytes[token->size++];

	token->value = FIELD_GET(EXCEPTION_TYPE, byte);
	token->at_target = (byte & (EXCEPTION_E1 | EXCEPTION_E0)) == EXCEPTION_E1;
	if (parser->version >= CS_ETM_VERSION_ETE &&
	    (token->value == ETE_RESET || token->value == ETE_TRANSACTION_FAILURE))
		return;
	if (!(byte & MORE))
		token->kind = CS_ETM_TOKEN_EXCEPTION;
}

static void read_cycles(const struct cs_etm_parser *parser, const u8 *bytes,
			struct cs_etm_token *token)
{
	token->kind = CS_ETM_TOKEN_CYCLES;
	if (bytes[0] >= 0x10) {
		token->value = parser->threshold + (bytes[0] & 0x3);
	} else if (bytes[0] < 0x0e) {
		token->value = parser->threshold + (bytes[token->size++] & 0xf);
	} else {
		if (parser->counts_commit)
			read_number(bytes, token, 5);
		/* The count may be unknown. */
		token->value = bytes[0] & 1 ? 0 : parser->threshold + read_number(bytes, token, 3);
	}
}

static void read_context(const struct cs_etm_parser *parser, const u8 *bytes,
			 struct cs_etm_token *token)
{
	struct cs_etm_context *context = &token->context;
	u8 info = bytes[token->size++];

	context->given = true;
	context->el = FIELD_GET(CONTEXT_EL, info);
	context->has_vmid = info & CONTEXT_HAS_VMID;
	context->has_id = info & CONTEXT_HAS_ID;
	context->vmid = read_word(bytes, token, context->has_vmid ? parser->vmid_size : 0);
	context->id = read_word(bytes, token, context->has_id ? parser->id_size : 0);

	if (!(info & CONTEXT_AARCH64) || (context->has_vmid && !parser->vmid_size) ||
	    (context->has_id && !parser->id_size))
		token->kind = CS_ETM_TOKEN_OTHER;
}

static void read_long_address(const struct cs_etm_parser *parser, const u8 *bytes,
			      struct cs_etm_token *token, bool whole)
{
	u64 high = parser->has_context ? parser->addresses[0] >> 32 : 0;

	token->size += 4;
	if (whole)
		high = read_word(bytes, token, 4);

	token->kind = CS_ETM_TOKEN_ADDRESS;
	token->value = high << 32 | cs_etm_parser__low_address(bytes + 1);
}

void cs_etm_parser__read(const struct cs_etm_parser *parser, const u8 *bytes,
			 struct cs_etm_token *token)
{
	token->kind = CS_ETM_TOKEN_OTHER;
	token->size = 1;
	token->context.given = false;

	switch (bytes[0]) {
	case 0x00:
		read_extension(bytes, token);
		break;
	case 0x01:
		read_info(bytes, token);
		break;
	case 0x02 ... 0x03:
		read_timestamp(parser, bytes, token);
		break;
	case 0x04:
		token->kind = CS_ETM_TOKEN_ON;
		break;
	case 0x06:
		read_exception(parser, bytes, token);
		break;
	case 0x07:
		if (parser->version < CS_ETM_VERSION_ETE)
			token->kind = CS_ETM_TOKEN_EXCEPTION_RETURN;
		break;
	case 0x0c ... 0x1f:
		read_cycles(parser, bytes, token);
		break;
	case 0x70:
		if (parser->version >= 0x43)
			token->kind = CS_ETM_TOKEN_IGNORED;
		break;
	case 0x71 ... 0x7f:
		/* perf has no use for events. */
		token->kind = CS_ETM_TOKEN_IGNORED;
		break;
	case 0x80:
		if (parser->has_context)
			token->kind = CS_ETM_TOKEN_IGNORED;
		break;
	case 0x81:
		token->kind = CS_ETM_TOKEN_CONTEXT;
		read_context(parser, bytes, token);
		break;
	case 0x82:
	case 0x85:
		read_long_address(parser, bytes, token, bytes[0] == 0x85);
		read_context(parser, bytes, token);
		break;
	case 0x88:
		if (parser->version >= 0x46)
			token->kind = CS_ETM_TOKEN_MARKER;
		break;
	case 0x90 ... 0x92:
	case 0x95:
	case 0x9a:
		token->kind = CS_ETM_TOKEN_ADDRESS;
		token->size = cs_etm_parser__address(parser, bytes, &token->value);
		break;
	case 0x9d:
		read_long_address(parser, bytes, token, true);
		break;
	case CS_ETM_FIRST_ATOMS ... 0xff:
		token->kind = CS_ETM_TOKEN_ATOMS;
		token->value = cs_etm_atoms[bytes[0] - CS_ETM_FIRST_ATOMS];
		break;
	default:
		break;
	}
}

/* Go on past a packet that is whole. */
void cs_etm_parser__accept(struct cs_etm_parser *parser, const struct cs_etm_token *token)
{
	parser->has_context |= token->context.given;

	if (token->kind == CS_ETM_TOKEN_ADDRESS) {
		cs_etm_parser__accept_address(parser, token->value);
	} else if (token->kind == CS_ETM_TOKEN_TIMESTAMP) {
		parser->timestamp = token->value;
	} else if (token->kind == CS_ETM_TOKEN_INFO) {
		memset(parser->addresses, 0, sizeof(parser->addresses));
		parser->timestamp = 0;
		parser->threshold = token->value;
	}
}
