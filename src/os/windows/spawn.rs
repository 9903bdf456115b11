//! Starting a process inside a job, with no console window and no handles but its three pipes.

use std::ffi::{OsStr, c_void};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{self, Path};
use std::{io, mem, process, ptr};

use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation, TRUE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX,
};
use windows_sys::Win32::System::Pipes::{CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
    PROC_THREAD_ATTRIBUTE_JOB_LIST, PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW,
    UpdateProcThreadAttribute,
};

use super::child::{Child, Job, Spawned};
use super::{adopt, check, command_line};
use crate::os::Command;

const PIPE_BYTES: u32 = 64 << 10;

pub fn spawn(executable: &Path, command: &Command) -> io::Result<Spawned> {
    let (stdin, their_stdin) = pipe()?;
    let (stdout, their_stdout) = pipe()?;
    let (stderr, their_stderr) = pipe()?;
    let job = Job::new()?;
    let process = start(executable, command, &job, [their_stdin, their_stdout, their_stderr])?;
    Ok(Spawned { child: Child::watch(process, job)?, stdin, stdout, stderr })
}

fn start(executable: &Path, command: &Command, job: &Job, stdio: [File; 3]) -> io::Result<OwnedHandle> {
    let (program, line) = command_line::build(executable, &command.args)?;
    let (program, mut line) = (wide(program)?, wide(line)?);
    let cwd = command.cwd.as_ref().map(|cwd| wide(path::absolute(cwd)?)).transpose()?;
    let mut environment = command.assignments().map(wide).collect::<io::Result<Vec<_>>>()?.concat();
    environment.extend([0, 0]);

    let inherited = stdio.each_ref().map(File::as_raw_handle);
    for handle in inherited {
        // SAFETY: the handle is open.
        check(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })?;
    }
    // Born in the job, the process has no moment in which to start another outside it.
    let jobs = [job.handle()];
    let lists = [(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &inherited[..]), (PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs[..])];
    let mut attributes = Attributes::new(&lists)?;

    let mut startup = STARTUPINFOEXW { lpAttributeList: attributes.as_ptr(), ..Default::default() };
    startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    [startup.StartupInfo.hStdInput, startup.StartupInfo.hStdOutput, startup.StartupInfo.hStdError] = inherited;

    let mut started = PROCESS_INFORMATION::default();
    // SAFETY: every string ends with NUL, all that is pointed to outlives the call, and the two handles are new.
    unsafe {
        check(CreateProcessW(
            program.as_ptr(),
            line.as_mut_ptr(),
            ptr::null(),
            ptr::null(),
            TRUE,
            CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
            environment.as_ptr().cast(),
            cwd.as_ref().map_or(ptr::null(), Vec::as_ptr),
            ptr::from_ref(&startup).cast(),
            &mut started,
        ))?;
        drop(adopt(started.hThread));
        adopt(started.hProcess)
    }
}

/// Our end, which is overlapped, and the child's, which is not. Only a named pipe can be so.
fn pipe() -> io::Result<(OwnedHandle, File)> {
    let name = format!(r"\\.\pipe\mcp-listen-{}-{:x}", process::id(), RandomState::new().hash_one(()));
    let wide_name = wide(&name)?;
    // As the first and only instance, it either connects to us or fails.
    let mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE;
    // SAFETY: the name ends with NUL, and the handle is new.
    let ours = unsafe {
        let name = wide_name.as_ptr();
        adopt(CreateNamedPipeW(name, mode, PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, PIPE_BYTES, 0, ptr::null()))
    }?;
    Ok((ours, File::options().read(true).write(true).open(name)?))
}

fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let mut units: Vec<_> = text.as_ref().encode_wide().collect();
    if units.contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it holds a NUL character"));
    }
    units.push(0);
    Ok(units)
}

/// A process's attribute list, which points into the lists of handles that it was made from.
struct Attributes<'lists> {
    storage: Vec<usize>,
    _lists: &'lists [(u32, &'lists [HANDLE])],
}

impl<'lists> Attributes<'lists> {
    fn new(lists: &'lists [(u32, &'lists [HANDLE])]) -> io::Result<Self> {
        let (count, mut bytes) = (lists.len() as u32, 0);
        // SAFETY: the first call only reports the size, the storage has that size, and the lists outlive it.
        unsafe {
            InitializeProcThreadAttributeList(ptr::null_mut(), count, 0, &mut bytes);
            let mut storage = vec![0usize; bytes.div_ceil(size_of::<usize>())];
            check(InitializeProcThreadAttributeList(storage.as_mut_ptr().cast(), count, 0, &mut bytes))?;
            let mut attributes = Self { storage, _lists: lists };
            for &(kind, handles) in lists {
                let (list, value, size) = (attributes.as_ptr(), handles.as_ptr().cast(), mem::size_of_val(handles));
                check(UpdateProcThreadAttribute(list, 0, kind as usize, value, size, ptr::null_mut(), ptr::null()))?;
            }
            Ok(attributes)
        }
    }

    fn as_ptr(&mut self) -> *mut c_void {
        self.storage.as_mut_ptr().cast()
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: initialised, and deleted only here.
        unsafe { DeleteProcThreadAttributeList(self.as_ptr()) };
    }
}
