/* Simulates PTX on the caller's memory. The library is lib/tilecheck/libtilecheck.so. */
#pragma once

// NOLINTBEGIN(modernize-use-using): this is C.
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* For one thread at a time. */
typedef struct TilecheckModule TilecheckModule;

/* One argument's bytes, or memory that the kernel may reach at its host address. */
typedef struct {
  void *data;
  uint64_t bytes;
} TilecheckBytes;

typedef struct {
  /* sizeof(TilecheckLaunch). Later versions only add members at the end. */
  uint64_t size;
  /* A symbol or a name; may be null if the module has one kernel. */
  const char *kernel;
  uint32_t grid[3], block[3], cluster[3];
  /* Not 0 if the kernel may use more than 48 KiB. */
  uint32_t optsIn;
  uint64_t dynamicSharedBytes;
  const TilecheckBytes *arguments;
  uint64_t argumentCount;
  /* They may overlap. */
  const TilecheckBytes *buffers;
  uint64_t bufferCount;
  /* These may be null: a folder whose files are not the user's, and where the launch stands. */
  const char *libraryFolder, *file;
  uint64_t line;
} TilecheckLaunch;

typedef enum {
  TilecheckRan,
  /* It breaks a limit, so it did not run. */
  TilecheckRefused,
  /* It ended early, at a trap, a bad address or a deadlock. */
  TilecheckStopped,
  /* It could not be simulated. */
  TilecheckFailed
} TilecheckStatus;

/* `name` is for messages. An error in the text is reported by each launch. Null if there is no memory. */
TilecheckModule *tilecheckLoad(const char *ptx, const char *name);
void tilecheckUnload(TilecheckModule *module);

/* Under `tilecheck run`, its options apply and the findings also go into its report. */
TilecheckStatus tilecheckLaunch(TilecheckModule *module, const TilecheckLaunch *launch);

/* The report on the last launch. Each is valid until the module's next launch. */
const char *tilecheckReportJson(const TilecheckModule *module);
const char *tilecheckFindingsText(const TilecheckModule *module);

/* The rest is for an interpreter in whose process the stand-ins for NVIDIA's libraries are loaded. The launches that
   it makes through those are then reported to it too, and one that stops fails by itself and spoils no later call.

   `locate` is called before each launch, and gives the file and line that are running, or null. `notify` is called
   when there is a new finding or error to take. Either may be null. */
void tilecheckAttach(const char *(*locate)(uint64_t *line), void (*notify)(void));
/* Gives what has been reported since the last call, as tilecheckReportJson and tilecheckFindingsText would, but as the
   project file, NOLINT comments and the options of `tilecheck run` leave it. Both are valid until this thread's next
   call. */
void tilecheckTakeReport(const char **json, const char **findingsText);
/* The least severity that fails, by that file and those options: "error", "warning" or "note". */
const char *tilecheckFailingSeverity(void);
/* Findings inside this folder's files will stand at the line that called them. */
void tilecheckAddLibraryFolder(const char *folder);
/* Lists an operation as one that ran on the host, unchecked. */
void tilecheckNoteHostOperation(const char *library, const char *operation);
/* Reports work that could not be done. */
void tilecheckReportError(const char *message);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using)
