#include "target/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/containers.h"

#define MAX_COPIED_BYTES (UINT64_C(256) << 20)

struct error *proc_check_namespace(void)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid())
		return NULL;
	return error_new("/proc is not that of dwell's pid namespace\n"
			 "Mount it, as 'unshare --mount-proc' does.");
}

char *proc_read(pid_t pid, const char *name, size_t most, size_t *size)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	if (!file)
		return NULL;
	AUTO_FREE char *text = xrealloc(NULL, most + 1);
	size_t got = fread(text, 1, most, file);
	if (ferror(file))
		return NULL;
	text[got] = '\0';
	if (size)
		*size = got;
	return TAKE(text);
}

char *proc_read_arguments(pid_t pid, size_t *size, bool *is_cut)
{
	enum {
		MOST_BYTES = 32 << 10
	};
	*size = 0;
	char *arguments = proc_read(pid, "cmdline", MOST_BYTES, size) ?: xstrdup("");
	*is_cut = *size == MOST_BYTES;
	/* A process that sets its title leaves the rest of the room blank. */
	while (*size > 1 && !arguments[*size - 1] &&
	       (!arguments[*size - 2] || arguments[*size - 2] == ' '))
		arguments[--*size - 1] = '\0';
	return arguments;
}

char *proc_read_link(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof target);
	return size < 0 ? NULL : xstrndup(target, size);
}

static const char *status_field(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	return line ? line + strlen(label) : "";
}

/* The last of the numbers on a line. */
static pid_t innermost_id(const char *ids)
{
	const char *tab = memrchr(ids, '\t', strcspn(ids, "\n"));
	return strtol(tab ?: ids, NULL, 10);
}

bool proc_read_status(pid_t tid, struct proc_status *status)
{
	/* The name on the first line has its newlines escaped, so it cannot pose as a field. */
	AUTO_FREE char *text = proc_read(tid, "status", 64 << 10, NULL);
	if (!text)
		return false;
	*status = (struct proc_status){
		.pid = strtol(status_field(text, "\nTgid:\t"), NULL, 10),
		.ppid = strtol(status_field(text, "\nPPid:\t"), NULL, 10),
		.state = *status_field(text, "\nState:\t"),
		.threads = strtol(status_field(text, "\nThreads:\t"), NULL, 10),
		.ns_pid = innermost_id(status_field(text, "\nNStgid:\t")),
		.ns_tid = innermost_id(status_field(text, "\nNSpid:\t")),
		.voluntary_switches =
			strtoull(status_field(text, "\nvoluntary_ctxt_switches:\t"), NULL, 10),
		.preemptions =
			strtoull(status_field(text, "\nnonvoluntary_ctxt_switches:\t"), NULL, 10),
	};
	return status->pid > 0;
}

struct error *proc_check_access(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid),
		       *folder = xasprintf("/proc/%d", pid);
	AUTO_CLOSE int maps = open(path, O_RDONLY | O_CLOEXEC);
	struct stat owner;
	if (maps >= 0 || (errno != EACCES && errno != EPERM) || stat(folder, &owner) < 0)
		return NULL;
	return error_new("no permission to inspect process %d, which %s\n%s", pid,
			 owner.st_uid == geteuid() ? "has privileges or is not dumpable"
						   : "belongs to another user",
			 geteuid() ? "Run dwell with sudo." : "Allow CAP_SYS_PTRACE.");
}

struct maps_line {
	struct mapping mapping;
	bool is_readable, is_executable;
};

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *text, struct maps_line *line)
{
	char *at;
	uint64_t start = strtoull(text, &at, 16), end = strtoull(at + (*at == '-'), &at, 16);
	if (strnlen(at, 6) < 6)
		return false;
	*line = (struct maps_line){ { start, end, .is_shared = at[4] == 's' },
				    at[1] == 'r',
				    at[3] == 'x' };
	struct mapping *mapping = &line->mapping;
	mapping->file_offset = strtoull(at + 6, &at, 16);
	unsigned major = strtoul(at, &at, 16);
	mapping->device = makedev(major, strtoul(at + (*at == ':'), &at, 16));
	mapping->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	mapping->path = at;
	return true;
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode && a->inode == b->inode && a->device == b->device;
}

/* Code in no lasting file, just after a part of one. */
static bool may_fill_hole(const struct mapping *before, const struct mapping *code)
{
	return before->inode && !is_same_file(before, code) &&
	       (!code->inode || strstr(code->path, " (deleted)"));
}

struct error *proc_each_mapping(pid_t pid, mapping_visitor *visit, void *context)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	if (!maps)
		return error_errno(errno, "cannot read %s", path);
	AUTO_FREE char *text = NULL, *held_path = NULL;
	struct mapping before = { 0 }, held = { 0 }; /* the latter waits for the next line */
	struct maps_line line;
	for (size_t room = 0; getline(&text, &room, maps) > 0;) {
		if (!parse_mapping(text, &line))
			continue;
		if (held_path) {
			if (is_same_file(&before, &line.mapping))
				held = (struct mapping){
					held.start,
					held.end,
					before.file_offset + (held.start - before.start),
					before.device,
					before.inode,
					.path = line.mapping.path,
					.may_be_copy = true
				};
			visit(context, &held);
			free(TAKE(held_path));
			before = held;
		}
		if (line.is_executable && may_fill_hole(&before, &line.mapping)) {
			held = line.mapping;
			held.path = held_path = xstrdup(held.path);
			continue;
		}
		if (line.is_executable)
			visit(context, &line.mapping);
		before = line.mapping;
	}
	if (held_path)
		visit(context, &held);
	return NULL;
}

/* An array of the readable neighbours of the mapping that are of its file, itself included. */
static struct mapping *parts_of_file(pid_t pid, const struct mapping *mapping)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid), *text = NULL;
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	struct mapping *parts = NULL;
	struct maps_line line;
	bool has_found = false;
	for (size_t room = 0;
	     maps && getline(&text, &room, maps) > 0 && parse_mapping(text, &line);) {
		if (is_same_file(&line.mapping, mapping)) {
			has_found |= mapping->start - line.mapping.start <
				     line.mapping.end - line.mapping.start;
			if (line.is_readable)
				arrput(parts, line.mapping);
		} else if (has_found) {
			break;
		} else {
			array_clear(parts);
		}
	}
	if (!has_found)
		arrfree(parts);
	return parts;
}

size_t proc_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec remote = { (void *)address, size }, local = { bytes, size };
	ssize_t got = process_vm_readv(pid, &local, 1, &remote, 1, 0);
	return MAX(got, 0);
}

static bool copy_part(pid_t pid, const struct mapping *part, int fd)
{
	uint8_t bytes[64 << 10];
	uint64_t size = part->end - part->start;
	if (part->file_offset > MAX_COPIED_BYTES || size > MAX_COPIED_BYTES - part->file_offset)
		return false;
	for (uint64_t done = 0, got; done < size; done += got) {
		got = proc_read_memory(pid, part->start + done, bytes,
				       MIN(size - done, sizeof bytes));
		if (!got || pwrite(fd, bytes, got, part->file_offset + done) != (ssize_t)got)
			return false;
	}
	return true;
}

int proc_copy_binary(pid_t pid, const struct mapping *mapping)
{
	AUTO_ARRAY struct mapping *parts = parts_of_file(pid, mapping);
	Elf64_Ehdr header;
	if (!arrlen(parts) || parts[0].file_offset ||
	    proc_read_memory(pid, parts[0].start, &header, sizeof header) != sizeof header ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return -1;
	AUTO_CLOSE int fd = memfd_create("dwell-binary", MFD_CLOEXEC);
	/* Where two parts share a page, the lower one has it unchanged. */
	for (ptrdiff_t i = arrlen(parts) - 1; i >= 0; i--)
		if (!copy_part(pid, &parts[i], fd))
			return -1;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	header.e_entry = parts[0].start;
	return pwrite(fd, &header, sizeof header, 0) == sizeof header ? take_fd(&fd) : -1;
}

pid_t *proc_list(const char *folder)
{
	pid_t *ids = NULL;
	AUTO_CLOSEDIR DIR *dir = opendir(folder);
	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		pid_t id = strtol(entry->d_name, NULL, 10);
		if (id > 0)
			arrput(ids, id);
	}
	return ids;
}
