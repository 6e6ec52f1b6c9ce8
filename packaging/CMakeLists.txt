install(FILES hotlined.service DESTINATION lib/systemd/system)
install(FILES hotlined.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/hotline)
install(PROGRAMS slurm-task-prolog DESTINATION ${CMAKE_INSTALL_DATADIR}/hotline)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Man pages and completions are made from what the programs say with --help, so they must run here.
find_package(Python3 COMPONENTS Interpreter)
if(CMAKE_CROSSCOMPILING OR NOT Python3_FOUND)
  return()
endif()

set(manuals ${CMAKE_CURRENT_BINARY_DIR}/share)
file(GLOB sources CONFIGURE_DEPENDS manuals/*.py manuals/*.man)
add_custom_command(
  OUTPUT ${manuals}/man/man1/hotline.1
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manuals/generate.py
          $<TARGET_FILE:hotline> $<TARGET_FILE:hotlined> ${manuals}
  DEPENDS hotline hotlined ${sources}
  COMMENT "Writing man pages and completions")
add_custom_target(manuals ALL DEPENDS ${manuals}/man/man1/hotline.1)
install(DIRECTORY ${manuals}/ DESTINATION ${CMAKE_INSTALL_DATADIR} OPTIONAL)
